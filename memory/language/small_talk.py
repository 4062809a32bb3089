"""The vocabulary of small talk: greetings, thanks, reactions and goodbyes.

Words that could build a fact between them ("I have a test", "got a new job") belong only in
the set phrases, never among the loose words.
"""

import re

_PHRASES = re.compile(
    r"\b(?:i (?:really )?(?:see|understand|agree|appreciate|get it|guess|hope|wonder|owe you)"
    r"|i(?: a| )?m (?:doing |all )?(?:good|fine|well|great|ok|okay|back|bored|sorry|off|done|set)"
    r"|i (?:have|need|ve got) (?:to go|to run|help|(?:a|another|one more) (?:quick )?question)"
    r"|i ll (?:try|do|give|check|think about) (?:it|that)(?: a try| a go| out)?|i was wondering"
    r"|i (?:didn t know|had no idea|needed|wanted|thought so|(?:love|like|got) (?=it$|that$))"
    r"|(?:excuse|help|helping|helped|let) me|my bad|my friend$|me too|never ?mind|by the way"
    r"|of course|no way|(?:good|great|nice) (?:job|work|answer|stuff)|have an? (?=good|great|nice"
    r"|lovely|wonderful)|have fun|have you been|happy (?:new year|holidays|\w+day)|what s new"
    r"|sleep (?:well|tight)|(?:hang|hold|go|carry) on|try again|like a plan|a (?:star|legend)"
    r"|^(?:just )?test(?:ing)?$|love (?:it|that)|checking in|you (?:rock|think)|at all"
    r"|thanks?(?: you)?(?: so much| a lot| again)? for(?: (?!my|me|our|i\b)\w+){1,4}$"
    r"|^that (?:s|is|was|sounds|looks|seems)(?: so| very| really| pretty| quite| an?)? \w+$"
    r"|^you (?:re|are|ve been|have been) (?:so|very|really|too|such an?|a (?:great|big|real)) \w+$"
    r"|what i (?:was looking for|was after|meant)|did the trick|same to you|wrong (?:window|chat)"
    r"|i(?: a| )?m (?:just )?(?:curious|wondering|heading (?:out|off)|leaving$|kidding|joking)"
    r"|i (?:d better|should|must|gotta) (?:go|run|get going)$|it s (?:rain|snow|pour|freez)ing)\b"
    r"|^(?:that|this) (?:\w+ )?(?:clears|explains|answers|solves|solved|fixed|settles|covers) it\b"
    r"|(?:couldn t|could not) agree more|gotta \w+$|^(?:you (?:too|bet)|well (?:said|put|played))\b"
    r"|^今天[好真太][冷热]|[涨长](?:知识|见识)|绝了|稍等一下|没(?:别的|啥|什么)事|在?[干忙](?:嘛|啥)"
    r"|^太.{1,2}了|^你(?:真是?|太|好|可真)[^我]{1,3}$|[谢感]谢[你您]的[^我]{1,6}$|谢谢老师|早点休息"
    r"|[发打说]错了|不问了|(?:外面)?又?下[雨雪]了|有点意思|这个?(?:回答|答案|解释)|见面了|多亏"
    r"|我(?:都|也)?(?:知道|明白|懂|了解|回来|又来|来|先走|走|先下|去忙|先去忙|去睡|先睡)[了啦]"
    r"|我(?:很|挺|还)好|让?我再?(?:试试|看看|想想|没事)|^测试(?:一下)?$|就这[些样]"
    r"|我?(?:还?有|想?问你?|想?请教你?)(?:一?个问题|一下)|[帮陪]我(?:大忙|聊天)"
)
_WORDS = re.compile(
    r"\b(?:h+i+|he+y+a?|hel+o+|hiya|howdy|yo|greetings|morning|afternoon|evening|night|goodnight"
    r"|thanks?|thx|ty|cheers|appreciated?|grateful|obliged|welcome|please|sorry|apologies|pardon"
    r"|bye|goodbye|farewell|see|ya|later|soon|tomorrow|until|next|take|care|catch|easy|gotta|go"
    r"|going|talk(?:ing)?|chat(?:ting)?|saying|meet|sweet|dreams|enjoy|luck|merry|christmas"
    r"|ok|okay|k|yes|yeah|yep|yup|no|nope|nah|sure|right|alright|exactly|indeed|true|agreed|noted"
    r"|absolutely|definitely|totally|understood|gotcha|got|fair|enough|makes?|sense|sounds|looks"
    r"|good|great|nice|cool|fine|well|perfect|awesome|amazing|excellent|brilliant|wonderful|lovely"
    r"|fantastic|neat|interesting|funny|clever|smart|kind|best|clear|helpful|useful|glad|pleasure"
    r"|helps?|helped|helping|works|worked|done|idea|point|problem|worries|know|hear|think|hope"
    r"|lol|lmao|(?:ha|he){2,}h?|ha|hm+|u+h|u+m+|o+h+|a+h+a?|wow|whoa|oops|yay|omg|huh|phew|ugh"
    r"|weather|beautiful|day|weekend|today|time|long|one|things?|everything|nothing|else|question"
    r"|quick|info|advice|tips?|explanation|explaining|kidding|wait|sec|second|moment|continue"
    r"|sup|ta|ciao|adios|kindly|around|about|anytime|likewise|congrat(?:s|ulations)|bravo|kudos"
    r"|fascinating|impressive|incredible|terrific|superb|splendid|fab|hilarious|handy|correct"
    r"|y+a+s+|o+k+(?:ie)?|aw+|e+r+m*|meh|geez|gosh|whoops|yikes|np|yw|brb|ttyl|gn|gm|tysm|rofl"
    r"|try|yourself|anybody|minute|whatever|either|same|certainly|seriously|honestly"
    r"|mate|buddy|pal|dude|folks|everyone|anyone|anyway|actually|again|now|then|here|there|maybe"
    r"|you|your|u|it|its|that|thats|this|how|what|a|an|the|to|for|and|but|so|too|as|all|up|not"
    r"|is|are|was|s|re|ll|t|isn|been|do|doing|will|very|really|much|many|lot|lots|just"
    r"|pretty|quite|super|bunch|million|ton|bad)\b"
    r"|[你您]们?|大家|朋友$|哈[喽啰罗]|早上|上午|中午|下午|晚上|[早午晚]安|周末|新年|节日|今天|明天"
    r"|[多感]谢|感激|辛苦|麻烦|打扰|抱歉|对不起|不好意思|客气|没关系|请问|帮助|帮了?大?忙|解答|指点"
    r"|回头|回见|下次|改天|好久|见到|认识|高兴|保重|好梦|愉快|快乐|开心|顺利|一天|继续|耐心"
    r"|收到|明白|知道|了解|清楚|可以|没问题|没事|没有|没错|没什么|不用|不错|算了|原来|如此|这样"
    r"|有道理|有意思|有用|有趣|厉害|聪明|优秀|完美|靠谱|给力|确实|当然|非常|十分|这么|那么"
    r"|天气|无聊|随便|笑死我?|加油|稍等|等一?下|暂时|别的|其他|问题|建议|主意|学到|受教"
    r"|[好谢早嗨喂拜懂行对是不棒赞牛真太很挺还也又就先那这再聊见祝在说得的了]"
    r"|[哈呵嘿嘻嗯哦噢喔啊呀啦哇嘞哟唉哎吧呢吗嘛]|[👍🙏😊🙂😀😁😄😂🤣👋👌🎉🏻-🏿]"
)


def is_small_talk(plain_text: str) -> bool:
    """Whether nothing is left once the phrases and words are taken out."""
    return not _WORDS.sub("", _PHRASES.sub(" ", plain_text)).strip()
