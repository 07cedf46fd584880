package io.ccl.cli.bench;

import io.ccl.DataType;
import io.ccl.ReduceOp;

/** A call without its size. The operator and root are ignored by operations that have none. */
record Workload<T>(BenchOperation operation, DataType<T> type, ReduceOp op, int root) {}
