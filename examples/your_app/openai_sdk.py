"""Memory beside the plain openai SDK, with no async code. Needs MODEL and OPENAI_API_KEY."""

import os

from langchain_openai import ChatOpenAI
from openai import OpenAI
from recollect import BlockingMemory

client, model = OpenAI(), os.environ["MODEL"]
engine = BlockingMemory(model=ChatOpenAI(model=model))  # this model extracts the memories


def answer(user_id: str, text: str) -> str | None:
    memory = engine.user(user_id)
    system = f"Be brief.\n\n{memory.recall(text).text}"
    completion = client.chat.completions.create(
        model=model,
        messages=[{"role": "system", "content": system}, {"role": "user", "content": text}],
    )
    reply = completion.choices[0].message
    memory.remember([{"role": "user", "content": text}, reply])
    return reply.content


print(answer("ana", "I keep bees."))
engine.flush()  # only because the next message follows at once
print(answer("ana", "Suggest a present for me."))
