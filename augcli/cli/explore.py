"""augcli preview, init, transforms and schema"""

import textwrap
from typing import Any

import click

from augcli.cli.options import PATH, input_options, plugin_option, set_option, source_of
from augcli.cli.report import emit, printable, say, say_failures
from augcli.errors import SpecError, nearest_name


@click.command()
@click.argument("spec", type=PATH)
@click.argument("source", type=PATH, metavar="IN")
@click.option(
    "-o", "--output", default="sheet.png", show_default=True, type=PATH, metavar="FILE", help="The sheet to write."
)
@click.option("--steps", is_flag=True, help="A row per step, at the ends of its ranges, on one source.")
@click.option("--rows", type=click.IntRange(1, 100), default=6, show_default=True, help="Sources to show.")
@click.option(
    "-n",
    "--copies",
    type=click.IntRange(0, 20),
    help="Copies to show; 0 for the labels alone. [default: the spec's, 3 to 8]",
)
@click.option("--seed", type=int, metavar="N", help="Overrides the spec.")
@set_option
@input_options
def preview(
    spec: str, source: str, output: str, steps: bool, rows: int, copies: int | None, seed: int | None,
    plugins: tuple[str, ...], assignments: tuple[str, ...], **where: Any,
) -> int:  # fmt: skip
    """Draw a contact sheet: each source, then its copies, with labels drawn in.

    \b
    Examples:
      augcli preview spec.yaml photos/ -o sheet.png
      augcli preview spec.yaml photos/ -n 0 --rows 24
      augcli preview spec.yaml photos/cat.jpg --steps
    """
    from augcli.runner import Input
    from augcli.spec import load_spec_file, with_overrides
    from augcli.tools.preview import Preview

    loaded = with_overrides(load_spec_file(spec, plugins, assignments), seed=seed)
    sheet = Preview(loaded, Input(source_of(source), **where), output)
    shown = min(max(loaded.copies, 3), 8) if copies is None else copies
    sheet.save(sheet.step_rows() if steps else sheet.source_rows(rows, shown))
    say_failures(sheet.failures)
    say(f"Wrote {output}.")
    return 1 if sheet.failures else 0


@click.command()
@click.argument("preset", required=False)
@click.option("--from-keras", metavar="CALL", help="Translate an ImageDataGenerator(...) call. It is never run.")
@click.option(
    "--for", "source", type=PATH, metavar="IN", help="Choose the preset and the input keys for this data set."
)
@click.option("--list", "list_presets", is_flag=True, help="List the presets.")
def init(preset: str | None, from_keras: str | None, source: str | None, list_presets: bool) -> None:
    """Print a commented starter spec.

    \b
    Examples:
      augcli init > spec.yaml
      augcli init imagenet > spec.yaml
      augcli init --for dataset/ > spec.yaml
      augcli init --from-keras 'ImageDataGenerator(rotation_range=20, horizontal_flip=True)'
    """
    from augcli.tools.presets import presets

    if sum(given is not None for given in (preset, from_keras, source)) > 1:
        raise click.UsageError("Give only one of a preset, --for and --from-keras.")
    if source is not None:
        from augcli.tools.fitting import spec_for

        fitted = spec_for(source)
        emit(fitted.text.rstrip())
        for doubt in fitted.doubts:
            say(printable(f"Check the spec: {doubt.seen} It says: {doubt.choices[0].meaning}"))
        return
    if from_keras is not None:
        from augcli.tools.keras import translate

        emit(translate(from_keras))
        return
    texts, name = presets(), (preset or "basic").lower().removesuffix(".yaml")
    if list_presets:
        emit("\n".join(f"{name:<16}{text.splitlines()[0].lstrip('# ')}" for name, text in texts.items()))
    elif name in texts:
        emit(texts[name].rstrip())
    else:
        raise SpecError(f"There is no preset '{preset}'. {nearest_name(name, texts)}")


@click.command()
@click.argument("name", required=False)
@plugin_option
def transforms(name: str | None, plugins: tuple[str, ...]) -> None:
    """List the transforms, or explain one.

    \b
    Examples:
      augcli transforms
      augcli transforms rotate
    """
    from augcli.spec.describe import example, parameters, summary
    from augcli.spec.peers import advice_for_step
    from augcli.spec.plugins import known_steps, read_plugins
    from augcli.transforms import BUILT_IN, FAMILIES

    known = known_steps(read_plugins(plugins))
    if name is None:
        for title, steps in {**FAMILIES, "Plugins": {key: known[key] for key in known if key not in BUILT_IN}}.items():
            lines = [f"  {key:<17}{summary(step).partition('. ')[0].rstrip('.')}" for key, step in steps.items()]
            if lines:
                emit("\n".join([title, *lines]))
        return
    if (name := name.lower()) not in known:
        raise SpecError(f"There is no step '{name}'. {advice_for_step(name, known)}")
    emit(textwrap.fill(f"{name}: {summary(known[name])}", 100) + "\n")
    for field in parameters(known[name]):
        default = f" Default: {field.default}." if field.default else ""
        emit(
            textwrap.fill(
                f"  {field.name:<14}{field.meaning} Takes {field.takes}.{default}", 100, subsequent_indent=" " * 16
            )
        )
    emit(f"\nExample:\n  {example(known[name])}")


@click.command()
@plugin_option
def schema(plugins: tuple[str, ...]) -> None:
    """Print the spec's JSON Schema, for editors.

    \b
    Example:
      augcli schema > augcli.schema.json
    """
    import json

    from augcli.spec.describe import json_schema
    from augcli.spec.plugins import known_steps, read_plugins

    emit(json.dumps(json_schema(known_steps(read_plugins(plugins))), indent=1))
