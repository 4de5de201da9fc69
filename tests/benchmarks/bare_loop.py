"""The benchmark's yardstick: the least loop that the SDK allows, with no checks at all."""

import json
import sys

from openai import OpenAI

client = OpenAI()
tools = json.loads(sys.argv[1])
messages = [{"role": "user", "content": "Count."}]
while True:
    response = client.chat.completions.create(model="m", messages=messages, tools=tools)
    reply = response.choices[0].message
    messages.append(reply.model_dump(exclude_none=True))
    if not reply.tool_calls:
        break
    for call in reply.tool_calls:
        a, b = json.loads(call.function.arguments)["expression"].split("*")
        messages.append({"role": "tool", "tool_call_id": call.id, "content": str(int(a) * int(b))})
print(reply.content)
