import pytest

from memory.recall.query import analyse
from memory.recall.relations import named
from settings import Limits
from tests.recall.making import NOW, found, index, memory, search

FLOOR = Limits().relevance_floor
OTHERS = [f"Shelf {n} holds box {n * 7}" for n in range(500)]


@pytest.mark.parametrize("others", [[], OTHERS], ids=["alone", "among 500"])
@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("我养了一只叫豆包的猫", "豆包"),
        ("我养了一只叫豆包的猫", "猫"),
        ("我养了一只叫豆包的猫", "我的猫叫什么名字？"),
        ("我用iPhone13拍照", "iphone13"),
        ("我叫李娜", "我叫什么名字"),
        ("我对芒果过敏", "我能吃芒果吗"),
        ("我表哥今年30岁了", "那个30岁的人是谁来着？"),
        ("I live in Leeds", "Where do I live?"),
        ("I keep bees", "What do I keep?"),
        ("I bought a cello", "What did I buy?"),
        ("Я живу в Москве", "москве"),
        ("मुझे किताब पसंद है", "किताब"),
    ],
)
def test_keywords_alone_pass_the_floor(text, question, others):
    assert found(index(text, *others), question, FLOOR) == [text]


@pytest.mark.parametrize(
    "question", ["What is the name of the largest moon?", "这个函数叫什么名字？", "Thanks!"]
)
def test_a_word_in_common_with_a_general_question_is_not_enough(question):
    assert not found(index("My name is Ana", "我叫李娜"), question, FLOOR)


@pytest.mark.parametrize(
    ("question", "embedded"),
    [
        ("What is Ana's job?", "What is job?"),
        ("Does Ana like Anagrams?", "Does like Anagrams?"),
        ("李娜喜欢什么？", "喜欢什么？"),
        ("Who is Ana?", "Who is Ana?"),
        ("Will Bob come?", "Will Bob come?"),
    ],
)
def test_a_speaker_is_left_out_of_what_is_embedded(question, embedded):
    assert analyse(question, now=NOW, speakers=["", "Ana", "李娜", "Will"]).text == embedded


def test_a_named_speaker_comes_first():
    among = index(*(memory("I like jazz", id=name, speaker=name) for name in ("Ana", "Bob")))
    for name in ("Ana", "Bob"):
        assert search(among, f"Does {name} like jazz?")[0].id == name


def test_a_code_matches_whole():
    among = index("Order AB-1234 is late", "Order 1234-AB is late", "Write to a.b@example.com")
    assert found(among, "Is order ab-1234 late?")[0] == "Order AB-1234 is late"
    assert "exact code: a.b@example.com" in search(among, "a.b@example.com")[0].why


def test_a_follow_up_leans_on_the_previous_turn():
    among, previous = index("I ran a marathon in Oslo", "I keep bees"), "When was my marathon?"
    assert not found(among, "And where was that?")
    assert found(among, "And where was that?", FLOOR, previous=previous) == [among.ids[0]]
    assert found(among, "Do I keep bees?", previous=previous) == ["I keep bees"]


def test_what_is_over_is_a_hit_only_for_a_question_that_it_matches_best():
    among = index(
        "I live in Oslo",
        memory("I live in Rome", status="replaced", replaced_by="I live in Oslo"),
        memory("I live in Bern", status="held"),
        memory("I live in Riga", status="archived"),
        memory("I live in Lima", valid_until=NOW),
    )
    assert found(among, "Where do I live?") == ["I live in Oslo"]
    hits = [(hit.text, hit.past) for hit in search(among, "When did I live in Lima?")]
    assert hits == [("I live in Lima", True), ("I live in Oslo", False)]
    for text in "When did I live in Rome?", "I live in Lima", "Do I live in Bern or Riga?":
        assert found(among, text) == ["I live in Oslo"]


def test_relations_are_followed_for_two_hops():
    chain = ["user", "Mia", "Acme", "Oslo", "Norway", "Europe"]
    relations = zip(chain, ["sister", "works at", "in", "in", "in"], chain[1:], strict=False)
    among = index(*(memory(f"{r[0]} {r[2]}", relations=(r,)) for r in relations))
    assert named(among, analyse("my sister's employer", now=NOW)) == ["mia"]
    assert found(among, "my sister's employer", FLOOR)[2:] == ["Acme Oslo", "Oslo Norway"]
    assert found(among, "zebra", linked={"Mia Acme": 1, "unknown": 0})[0] == "Mia Acme"


def test_a_rare_term_leads_from_one_memory_to_the_next():
    among = index("My phone is a Fairphone", "The Fairphone charges slowly", *OTHERS)
    assert found(among, "How is my phone?", FLOOR)[1:] == ["The Fairphone charges slowly"]


def test_a_date_picks_among_alike_memories():
    among = index(memory("Ate ramen", 1), memory("Ate tacos", 30))
    assert found(among, "What did I eat last month?")[0] == "Ate tacos"
    assert found(among, "我昨天做了什么？", FLOOR) == ["Ate ramen"]


def test_near_duplicates_go_but_opposites_stay():
    distinct = ["I don't like tea", "I like tea at 4", "I like tea at 5", "Mia likes tea"]
    texts = found(index("I like tea", "I really like the tea!", *distinct), "tea")
    assert len(texts) == 5 and set(distinct) < set(texts)


@pytest.mark.parametrize("question", ["What do you know about me?", "你还记得我什么"])
def test_an_overview_is_by_importance(question):
    among = index("Likes tea", memory("Has twins", 99, importance=0.9))
    assert found(among, question, FLOOR) == ["Has twins", "Likes tea"]


def test_a_past_conversation_is_found_by_its_day_or_as_the_latest():
    among = index(memory("Keeps bees", 2, thread="a"), memory("Plays cello", 1, thread="b"))
    assert found(among, "我们上次聊了什么？", FLOOR)[0] == "Plays cello"
    assert found(among, "What did we talk about on Tuesday?", FLOOR) == ["Keeps bees"]


def test_playbooks_compete_with_memories():
    both = [index("I got a refund once", *OTHERS), index("Refund a damaged parcel in full")]
    assert found(both, "refund for a damaged parcel")[0] == "Refund a damaged parcel in full"
