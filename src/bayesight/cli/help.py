"""Help pages that give what a command is for before its fine settings."""

import click

# An option that is in none of these is one of its command's own, and comes first.
_SECTIONS = {
    "Reading the input": """bands nodata mask invert-mask missing stack keep-clouds by-folder layer
        unlabelled spellings sheet decimal dates encoding label-image class-map class fps
        reconnect""",
    "Method": """method components features context dinov2 dinov2-folder adapt covariance most
        restarts ground split region single shrink hold memory lead-in freeze-after sensitivity
        shadows steady clean""",
    "Decisions": "priors costs abstain reject",
    "Running": "force compress cog threads tile-size scheduler overwrite json help",
}


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        titles = {f"--{n}": title for title, names in _SECTIONS.items() for n in names.split()}
        sections: dict[str, list[tuple[str, str]]] = {t: [] for t in ("Options", *_SECTIONS)}
        for each in self.get_params(ctx):
            if isinstance(each, click.Option) and (record := each.get_help_record(ctx)):
                sections[titles.get(max(each.opts, key=len), "Options")].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records, col_max=24)


class SectionedGroup(click.Group):
    command_class = SectionedCommand
