"""The parts that a tool has left."""

from analysis.quality.tool_life import PartsLeft
from stream.names import counted

FEW_TOOLS = 2


def parts_left(own: PartsLeft, measure: str) -> str:
    tool = f"Tool {own.tool}" if own.tool else "The tool"
    settings = " and ".join(f"{name} {level}" for name, level in own.settings.items())
    limit = f"{own.limit:.10g}" + (f" at {settings}" if settings else "")
    if not own.high:
        return f"{tool} is worn out after {counted(own.age, 'part')}: {measure} has reached {limit}. Change it now."
    left = f"about {counted(own.left, 'part')}" if own.left else "probably no parts"
    return (
        f"{tool} has {left} left ({own.low:,} to {own.high:,}) until {measure} reaches"
        f" {limit}. It has made {own.age:,}.{' Prepare the change.' * own.due}"
    )


def basis(own: PartsLeft) -> str:
    others = counted(own.earlier_tools, "other tool") if own.earlier_tools else "no other tool"
    predictions = ", the predictions for its other parts" * bool(own.predicted)
    sentence = f"From its measurements{predictions} and {others}. At least nine tools in ten end within the range."
    return sentence + " Wear often quickens near the end, so plan with the lower figure." * (
        own.finished_tools < FEW_TOOLS
    )
