def test_an_ordinary_courses_tests_have_the_digest_that_format_1_stored(room):
    """Otherwise all its graded work would be held as changed. The value is what version 0.1.0 computes."""
    assert room.assignment.tests_digest == "ea220d3703d4a3f63481c8fa34cdfafc"
