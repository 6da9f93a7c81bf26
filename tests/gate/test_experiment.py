"""Whether two runs are one experiment, and whether a pass is partial, each have one answer."""

from mcpbr_action.config.settings import Config
from mcpbr_action.gate.experiment import CONDITIONS, FIXED_WITHIN_A_RUN, FREE, TASK_KEYS
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.github.publish import Report
from mcpbr_action.record.run import Settings
from tests.support.runs import regressed_run


def test_every_key_of_the_config_is_in_one_group():
    assert sorted([*CONDITIONS, *TASK_KEYS, *FIXED_WITHIN_A_RUN, *FREE]) == sorted(Config.model_fields)
    assert set(CONDITIONS.values()) <= Settings.model_fields.keys()


def test_the_check_run_is_not_green_where_the_comment_is_not():
    reference, run = regressed_run(), regressed_run()
    run.metadata.config.max_iterations = 99
    report = Report.of_run(conclude(run, reference, 0), None, None)
    assert (report.verdict, report.conclusion, "✅" in report.text) == ("pass", "neutral", False)
