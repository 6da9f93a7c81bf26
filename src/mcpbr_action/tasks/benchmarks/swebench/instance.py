"""One row of a SWE-bench data set, version 5."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from mcpbr_action.tasks.benchmarks.swebench.parsers import PARSERS
from mcpbr_action.tasks.rows import may_be_json_text
from mcpbr_action.util.validation import Text, suggest

START = ">>>>> Start Test Output"
END = ">>>>> End Test Output"


TestIds = Annotated[
    list[str], may_be_json_text("this must be a list of test ids, or such a list as JSON text.")
]


class Instance(BaseModel):
    model_config = ConfigDict(frozen=True)

    instance_id: Text
    repo: Text
    base_commit: Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]
    problem_statement: Text
    patch: str
    test_patch: str
    FAIL_TO_PASS: Annotated[TestIds, Field(min_length=1)]
    PASS_TO_PASS: TestIds
    image: Text
    eval_script: str
    log_parser: str
    eval_type: Literal["pass_and_fail"]

    @field_validator("log_parser")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in PARSERS:
            raise ValueError(f"there is no parser called `{name}`. {suggest(name, list(PARSERS))}")
        return name

    @field_validator("eval_script")
    @classmethod
    def _marks_the_tests(cls, script: str) -> str:
        if START not in script or END not in script:
            raise ValueError(f"this must print `{START}` before the tests and `{END}` after them.")
        return script
