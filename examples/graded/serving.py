"""The grader's protocol, for the Python adapters beside this file."""

import json
import sys


def serve(answer):
    """Print answer(family, input) for each request. An exception declines the case."""
    for line in sys.stdin:
        request = json.loads(line)
        try:
            outputs = answer(request["family"], request["input"])
        except Exception as error:
            outputs = {"declined": f"{type(error).__name__}: {error}"}
        record = {"id": request["id"], **outputs}
        print(json.dumps(record, default=lambda array: array.tolist()), flush=True)
