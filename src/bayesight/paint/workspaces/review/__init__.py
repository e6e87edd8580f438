"""Drawing lines on a video, counting at them, and checking the doubtful crossings by eye."""
