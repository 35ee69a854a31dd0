import pytest

from treegrade.web.names import NameMask, class_mask

NAMES = [
    "José O'Brien",
    "Will Long",
    "Max So",
    "李 明",
    "प्रिया शर्मा",
    "jdoe42",
    "20271234",
    "17",
    "s1",
    "Binary Search",
]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Thanks to jose, and O’Brien's notes.", "Thanks to [name], and O’[name]'s notes."),
        ("JOSE\u0301 O'BRIEN wrote jose_total", "[name] wrote [name]_total"),
        ("Will said it will take long. - will long", "[name] said it will take long. - [name]"),
        ("So max(max_size) is 17, as So and Max say", "So max(max_size) is 17, as [name] and [name] say"),
        ("我和李明一起做的", "我和[name]一起做的"),
        ("प्रिया ने कहा", "[name] ने कहा"),
        ("jdoe42@school.example, 20271234, s1 = 3", "[name]@school.example, [name], s1 = 3"),
        ("a binary search, joseph", "a binary search, joseph"),
        ("", ""),
    ],
)
def test_names_are_masked_and_ordinary_words_stay(text, masked):
    assert NameMask(NAMES, vocabulary="Write a binary search.")(text) == masked


def test_the_whole_class_is_masked(sums):
    mask = class_mask(sums.course, sums.assignment, ["Ida Wren"])
    assert mask("Bea and ida told Gus about doubling") == "[name] and [name] told [name] about doubling"
