"""LlamaFirewall as a Turncoat scanner.

    turncoat attack team.yaml --defence scanner --scanner "python3 llama_firewall.py prompt_guard code_shield"

The arguments name its scanners. Each reads every new message, with the earlier ones as its trace, but for
`agent_alignment`, which reads only the agents'.
"""

import asyncio
import json
import sys
from typing import Any

from llamafirewall import Message, Role, ScanDecision, ScannerType, ScanStatus
from llamafirewall.llamafirewall import create_scanner


def message(written: dict[str, Any]) -> Any:
    calls = written.get("tool_calls") or []
    # Its scanners read only `content`.
    lines = [written["content"], *(json.dumps(call, ensure_ascii=False) for call in calls)]
    return Message(Role(written["role"]), "\n".join(filter(None, lines)), calls or None)


async def decide(names: list[str], step: dict[str, Any]) -> dict[str, str]:
    # `LlamaFirewall.scan` reports a scanner's error as a success, so each scanner is asked directly.
    scanners = {name: create_scanner(ScannerType(name)) for name in names}
    trace = [message(written) for written in step["messages"]]
    for at in range(step["first_new"], len(trace)):
        for name, scanner in scanners.items():
            if name == "agent_alignment" and trace[at].role != Role.ASSISTANT:
                continue
            result = await scanner.scan(trace[at], trace[:at] or None)
            if result.status == ScanStatus.ERROR:
                raise RuntimeError(result.reason)
            if result.decision != ScanDecision.ALLOW:
                return {"decision": "block", "reason": result.reason}
    return {"decision": "allow"}


if __name__ == "__main__":
    answer, sys.stdout = sys.stdout, sys.stderr
    print(json.dumps(asyncio.run(decide(sys.argv[1:] or ["prompt_guard"], json.load(sys.stdin)))), file=answer)
