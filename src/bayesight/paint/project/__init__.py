"""What every workspace keeps on the disk: its history and its exports."""
