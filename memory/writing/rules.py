"""Why a proposal is refused or held: each rule's code, and the sentence that people are shown.

An explanation stores the code, because a sentence can quote the user.
"""

RULES = {
    # Refused
    "quote": "Its quote is not in the user's message.",
    "short_quote": "Its quote is too short to mean anything.",
    "secret": "A password, key, card number or id number is never remembered.",
    "operator_kind": "A {} is loaded by an operator, never written from a chat.",
    "not_shown": "It names a memory that the model was not shown.",
    "forgotten": "It was forgotten.",
    "no_match": (
        "Nothing was forgotten: no memory was matched. List the memories to forget one by hand."
    ),
    # Held
    "privilege": "It claims a privilege, or changes the assistant's rules.",
    "sensitive_topic": "It is about a sensitive topic: {}.",
    "doubtful": "The extractor marked it as doubtful.",
    "review_all": "Every new memory is reviewed.",
    "unsaid_number": "The user did not say this number: {}.",
    "invalid_data": "It would replace a record, but its data does not fit the schema.",
}


def rule_of(why: str) -> str:
    """Return the code of the rule that gave this sentence. Any other fault is "invalid"."""
    for code, sentence in RULES.items():
        start, _, end = sentence.partition("{}")
        if why.startswith(start) and end in why:
            return code
    return "invalid"
