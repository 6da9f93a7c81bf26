"""Run folders with made-up transcripts, for the pages that show them."""

from mcpbr_action.demo.scripted_model import call, say
from mcpbr_action.record import store
from mcpbr_action.record.messages import Usage
from mcpbr_action.record.transcript import ModelStep, Reply, ToolResult, ToolStep, Transcript
from mcpbr_action.util.secrets import Redactor


def make_transcript(*results, prompt="Find it.", tool="search", answer="Done."):
    """One turn and one call for each result, then the answer."""
    usage, steps = Usage(input=1200, output=34), []
    for turn, result in enumerate([*results, None]):
        content = say(answer) if result is None else call(f"mcp__notes__{tool}", {"page": turn})
        reply = Reply(content=content, stop_reason=None, usage=usage)
        sent = [] if turn else [{"role": "user", "content": prompt}]
        steps.append(ModelStep(start=turn * 2, seconds=1.5, sent=sent, reply=reply, cost=0.0041))
        if result is not None:
            made = {"name": tool, "arguments": {"page": turn}, "result": ToolResult.of(result)}
            steps.append(ToolStep(start=turn * 2 + 1.5, seconds=0.25, on_server=True, **made))
    return Transcript(steps=steps)


def save_run(path, run, contents=lambda trial: (make_transcript("found"), {})):
    """`contents` gives each trial's transcript and its other files."""
    folder = store.RunFolder(path, Redactor())
    folder.claim(replace=True)
    for trial in run.trials("mcp", "baseline"):
        trial.folder = store.trial_folder(trial.task_id, trial.arm, trial.number)
        folder.save_trial(trial, *contents(trial))
    folder.save_record(store.RESULTS, run)
    return path
