"""The parts that a tool has left."""

from analysis.quality.tool_life import PartsLeft
from stream.names import counted

FEW_TOOLS = 2


def parts_left(own: PartsLeft, measure: str, unit: str | None = None) -> str:
    """`unit` is that of the age, where it counts no parts."""
    tool = f"Tool {own.tool}" if own.tool else "The tool"
    settings = " and ".join(f"{name} {level}" for name, level in own.settings.items())
    limit = f"{own.limit:.10g}" + (f" at {settings}" if settings else "")
    if unit:
        age, left = f"It has cut for {own.age:,} {unit}.", f"about {own.left:,} {unit}"
    else:
        age = f"It has made {own.age:,}." if own.high else f"It has made {counted(own.age, 'part')}."
        left = f"about {counted(own.left, 'part')}" if own.left else "probably no parts"
    if not own.high:
        return f"{tool} is worn out: {measure} has reached {limit}. {age} Change it now."
    return (
        f"{tool} has {left} left ({own.low:,} to {own.high:,}) until {measure} reaches"
        f" {limit}. {age}{' Prepare the change.' * own.due}"
    )


def basis(own: PartsLeft) -> str:
    others = counted(own.earlier_tools, "other tool") if own.earlier_tools else "no other tool"
    predictions = ", the predictions for its other parts" * bool(own.predicted)
    sentence = (
        f"A forecast comes from the tool's own measurements{predictions} and {others}."
        " At least nine tools in ten end within the range."
    )
    return sentence + " Wear often quickens near the end, so plan with the lower figure." * (
        own.finished_tools < FEW_TOOLS
    )
