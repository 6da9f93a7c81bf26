"""A Python server that joins a set into a request must send the same at every start."""

import subprocess
import sys

from mcpbr_action.upstream.seal import VARIABLES


def test_a_set_has_one_order_under_the_variables_of_the_seal():
    argv = [sys.executable, "-S", "-c", "print(*{f'field{number}' for number in range(20)})"]
    orders = {subprocess.run(argv, env=VARIABLES, capture_output=True, check=True).stdout for _ in range(3)}
    assert len(orders) == 1
