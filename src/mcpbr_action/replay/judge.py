"""A verifier's model calls: budgeted, recorded and replayed like the agent's."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.model.request import ModelRequest
from mcpbr_action.record.transcript import Reply, Transcript
from mcpbr_action.replay import differences
from mcpbr_action.util.errors import ContextFull, InfraError
from mcpbr_action.util.json_data import digest
from mcpbr_action.util.secrets import Redactor


@dataclass(frozen=True)
class RecordedJudge:
    """A `Judge`."""

    gateway: Gateway
    meter: Meter
    transcript: Transcript
    earlier: Mapping[str, Reply]
    ignore: Sequence[str]
    redact: Redactor

    async def ask(self, request: ModelRequest, model: str | None, *, again: bool = False) -> Reply:
        request = request.mapped(self.redact)
        question = json.dumps(request.body(), sort_keys=True, ensure_ascii=False)
        key = digest(differences.without(self.ignore, question), model)
        reply = None if again else self.earlier.get(key)
        try:
            self.transcript.judged[key] = reply or await self.gateway.send(request, self.meter, model)
        except ContextFull as full:
            raise InfraError(f"The transcript is too long for the judge: {full}") from None
        return self.transcript.judged[key]
