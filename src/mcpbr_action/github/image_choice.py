"""Run in the slim image before the job: exits with 0 if that image has all that the job needs."""

import sys
from collections.abc import Mapping

from mcpbr_action.github.request import Inputs, read_request, with_credentials
from mcpbr_action.github.runner_container import read_variables
from mcpbr_action.tasks.suite import needs_data_libraries
from mcpbr_action.util.errors import UsageError


def slim_is_enough(environ: Mapping[str, str]) -> bool:
    inputs = Inputs(with_credentials(environ))
    try:
        request = read_request(inputs, inputs.checkout(), environ["GITHUB_WORKFLOW"])
        return not needs_data_libraries(request.project)
    except UsageError:
        return True  # The job will only report the same.


if __name__ == "__main__":
    sys.exit(not slim_is_enough(read_variables(sys.stdin.buffer.read())))
