"""The largest models that treegen takes. All are well above real use."""

MAX_NODES = 20_000_000
MAX_DEPTH = 10_000
MAX_FEATURES = 100_000
MAX_CATEGORIES = 1_000_000
MAX_CLASSES = 10_000
# 0001-01-02 and 9999-12-30: a cut, and the second after it, are dates in every target.
FIRST_SECOND, LAST_SECOND = -62_135_510_400, 253_402_128_000
LAST_TIME = 86_398  # 23:59:58, so that the second after a cut is a time of day too
MAX_RULE_ID = 2**31 - 1  # it fits every target's int
MAX_MODEL_BYTES = 2_000_000_000
FIRST_YEARS = range(1, 9901)  # two-digit years span 100 years, which must end by 9999
