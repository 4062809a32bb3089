"""Skip the model call for pleasantries and short impersonal questions. All else goes through."""

from ..language.sentences import (
    beyond_pleasantries,
    clauses,
    has_question_mark,
    invites_an_answer,
    is_impersonal_question,
    sentences,
)
from ..language.small_talk import begins_with_yes_or_no, is_courtesy, is_small_talk


def worth_a_call(text: str, *, asked: str = "") -> bool:
    """Whether the turn may hold something to remember; `asked` is the assistant's last message."""
    # Most messages are passed without the cost of analysing `asked`.
    return _may_hold_a_fact(text, "") or (bool(asked) and _may_hold_a_fact(text, asked))


def _may_hold_a_fact(text: str, asked: str) -> bool:
    answerable = beyond_pleasantries(asked)
    invited = any(map(invites_an_answer, answerable))
    for sentence in sentences(text):
        if is_impersonal_question(sentence) and (has_question_mark(sentence) or not invited):
            continue  # with no question mark, "Who Framed Roger Rabbit" may be an answer
        said = [clause for clause in clauses(sentence) if not is_courtesy(clause)]
        if not all(map(is_small_talk, said)):
            return True
        if invited and said:
            return True  # "Nice" is a town after "Where do you live?"
        if answerable and any(map(begins_with_yes_or_no, said)):
            return True  # "No" corrects a statement as well as it answers a question
    return False
