package io.ccl.tests.conformance;

/**
 * One way to break a backend, with the rule that it must fail and text that the failure must
 * contain.
 */
enum Flaw {
  DIRTY_MEMORY("D2", "but should be 0"),
  IGNORED_WRITE_OFFSET("D3", "but should be"),
  IGNORED_COPY_OFFSET("D4", "but should be"),
  WRONG_TAIL("D5", "but should be"),
  CLOBBERED_OPERAND("D6", "but should be"),
  SATURATING_SUM("D7", "op=SUM"),
  SIGNED_COMPARISON("D7", "type=uint32"),
  TRUNCATED_BFLOAT16("D8", "type=bfloat16"),
  DROPPED_NAN("D9", "should be NaN"),
  FORGOTTEN_DIVISION("D10", "op=AVG"),
  ROUNDING_AT_EACH_STEP("D11", "float16"),
  WRITE_PAST_THE_END("D12", "must be left alone"),

  BLOCKING_SEND("T1", "did not return"),
  DROPPED_FRAGMENT("T2", "from rank"),
  REPEATED_FRAGMENT("T2", "from rank"),
  REORDERED_FRAGMENTS("T2", "but was sent as"),
  CORRUPTED_FRAGMENT("T2", "but was sent as"),
  IGNORED_SOURCE_OFFSET("T2", "but was sent as"),
  SHORT_FRAME_NUMBER("T2", "frame 65536 is out of sequence"),
  SHORT_COUNT_OF_MESSAGE_FRAMES("T2", "is out of sequence"),
  /** Only the thorough profile finds it. */
  INT_RING_POSITION("T2", "is out of sequence"),
  ARRAYS_ONLY("T3", "NoSuchElementException"),
  SHORT_STAMP("T4", "has the stamp"),
  SPLIT_ELEMENT("T4", "trySend took"),
  DISCARDED_REST("T5", "from rank"),
  UNCOPIED_SOURCE("T6", "arrived as 0xee"),
  SWALLOWED_EXCEPTION("T7", "nothing was thrown"),
  UNBOUNDED_QUEUE("T8", "consumed none"),
  LANES_SHARE_A_WINDOW("T9", "stuck"),
  PUBLISHED_BEFORE_COPY("T10", "before trySend has copied it"),
  SHORT_FRAME_PUBLISHED_BEFORE_COPY("T10", "before trySend has copied it"),
  FREED_BEFORE_READ("T10", "before the sink has returned"),
  BATCH_FREED_BEFORE_READ("T10", "before the sink has returned"),
  LENGTH_AS_INT("T12", "ArithmeticException"),
  FLUSH_LIES("T13", "stuck"),
  CLOSE_LOSES_THE_TAIL("T14", "stuck"),
  IGNORED_CLOSE("T15", "trySend after close"),
  LOAN_OUTLIVES_CLOSE("T16", "after it had closed"),
  BROKEN_LINK_THROWS("T17", "has gone"),
  EARLY_EVIDENCE("T18", "before the last byte"),
  EMPTY_SHORTCUT("T19", "rank"),
  EMPTY_HELP("T20", "target["),
  EMPTY_GROUP_SHORTCUT("T21", "rank"),

  ANSWER_DEPENDS_ON_RANK("N1", "beside rank 0"),
  ROTATED_BLOCKS("N2", "but should be"),
  IGNORED_ABORT("N4", "did not return"),

  LEAKED_THREAD("L4", "have grown the process"),
  LEAKED_DESCRIPTOR("L4", "have grown the process"),
  LEAKED_MAPPING("L4", "have grown the process");

  final String rule;
  final String failureText;

  Flaw(String rule, String failureText) {
    this.rule = rule;
    this.failureText = failureText;
  }
}
