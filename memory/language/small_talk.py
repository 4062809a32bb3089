"""The vocabulary of small talk. A word that is missing here costs a model call, never a fact.

The patterns read `plain` text, in which "that's" is "that s". Words that could build a fact or a
request, such as "I", "have" and "shorter", appear only inside a phrase.
"""

import re

# Greetings, thanks and goodbyes, which answer no question.
_COURTESY = (
    r"(?:thanks|thank you|cheers)(?: so much| a lot)?(?: for (?:the|your) \w+| for \w+ing$)?"
    r"|thx|hi+|hey+a?|hello|howdy|good ?(?:morning|afternoon|evening|night|day|luck|bye)|bye|sorry"
    r"|(?:see|talk to|catch|nice to meet) you(?: later| soon| tomorrow)?|take care|welcome|please"
    r"|have a (?:good|great|nice|lovely) (?:day|evening|weekend|one)"
    r"|how (?:are you(?: doing)?(?: today)?|s it going)|(?:i )?appreciate"
    r"|[你您]好|嗨|哈[喽啰]|(?:早上|上午|中午|下午|晚上)好|[早晚]安|在吗|请问|再见|拜拜|明天见"
    r"|[多感]?谢+(?:[你您]的[^我]{2,4}$)?|辛苦|麻烦|打扰|抱歉|对不起|不好意思|不客气|好久不见"
)
# These say nothing, unless the assistant has asked for something.
_REACTION = (
    r"good (?:to know|point|idea|one)|(?:well|nicely) done|no (?:problem|worries)|never mind|got it"
    r"|i (?:see|understand|agree)|i m (?:fine|good)|will do|go on|try again|makes sense|fair enough"
    r"|ok|okay|alright|sure|right|exactly|cool|nice|good|great|fine|perfect|awesome|amazing|lovely"
    r"|brilliant|excellent|interesting|helpful|helps|works|understood|noted|continue|morning|all"
    r"|definitely|absolutely|of course|me too|congrats|anytime|have fun|talk soon|当然|朋友$"
    r"|lol|(?:ha)+|hm+|wow|oops|[👍🙏😊🙂😂👋👌🏻-🏿]|我?(?:明白|知道|了解|清楚|懂)|收到|继续|可以|不错"
    r"|厉害|没问题|没关系|没事|算了|有道理|有意思|原来|如此|这样|确实|说得|稍等|[好行棒赞早]"
)
_YES_OR_NO = r"yes|yeah|yep|no|nope|nah|是|对|没错|不用|不|没有|嗯"
# What pads the others: "oh, thanks so much", "好的呀".
_PADDING = (
    r"oh+|ah+|well|so|very|really|many|much|a lot|a million|again|then|there|for now|and|sounds"
    r"|you too|you|re|that|it|s|is|was|非常|十分|[你您太真很那就先的了啦啊呀吧呢哦噢哈呵嘿嘞]"
)


def _phrases(*lists: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(lists)})(?![a-z])| ")


_SMALL_TALK = _phrases(_COURTESY, _REACTION, _YES_OR_NO, _PADDING)
_ONLY_COURTESY = _phrases(_COURTESY, _PADDING)
_VERDICT = re.compile(rf"(?:{_YES_OR_NO})(?![a-z])")


def is_small_talk(plain_text: str) -> bool:
    """Whether nothing is left once the phrases are taken out."""
    return not _SMALL_TALK.sub("", plain_text)


def is_courtesy(plain_text: str) -> bool:
    return not _ONLY_COURTESY.sub("", plain_text)


def begins_with_yes_or_no(plain_text: str) -> bool:
    return bool(_VERDICT.match(plain_text))
