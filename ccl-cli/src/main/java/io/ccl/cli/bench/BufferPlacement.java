package io.ccl.cli.bench;

/** Whether a call's input and output are separate buffers. */
enum BufferPlacement {
  OUT_OF_PLACE,
  IN_PLACE
}
