package io.ccl.backend.nccl.standin;

import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PtxTranslatorTest {
  /** On the host these would give Java's result, but on a GPU they might not. */
  @ParameterizedTest
  @ValueSource(strings = {"add.f32", "mul.f64", "add.rn.ftz.f32", "div.approx.f32", "min.f32"})
  void refusesArithmeticThatIsNotExactlyJavas(String opcode) {
    assertThrows(
        IllegalArgumentException.class, () -> PtxTranslator.translate(opcode + " %a, %a, %b;"));
  }
}
