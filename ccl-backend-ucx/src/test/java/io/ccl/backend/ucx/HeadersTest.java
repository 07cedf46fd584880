package io.ccl.backend.ucx;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Has a C++ compiler check each constant, field and signature against UCX's own headers. */
class HeadersTest {
  private static final String PRELUDE =
      """
      #include <cstddef>
      #include <string_view>
      #include <type_traits>
      #include <ucp/api/ucp.h>
      template <class T> constexpr char letter() {
        if constexpr (std::is_void_v<T>) return 'v';
        else return std::is_class_v<T> ? '?' : sizeof(T) == 1 ? 'b' : sizeof(T) == 4 ? 'i' : sizeof(T) == 8 ? 'l' : '?';
      }
      template <class R, class... A> constexpr bool has(R (*)(A...), std::string_view signature) {
        const char letters[] = {letter<R>(), ' ', letter<A>()..., 0};
        return signature == letters;
      }
      static_assert(sizeof(ucp_tag_recv_info_t) <= 64);
      """;

  @Test
  void theBindingAgreesWithTheHeaders(@TempDir Path folder) throws Exception {
    Path prefix = Path.of(System.getenv().getOrDefault("UCX_HOME", "/usr"));
    InstalledUcx.require(
        Files.exists(prefix.resolve("include/ucp/api/ucp.h"))
            && Files.exists(Path.of("/usr/bin/g++")),
        "UCX's headers (Debian: libucx-dev) and g++");
    List<String> facts = new ArrayList<>();
    for (Field constant : UcxAbi.class.getDeclaredFields()) {
      if (constant.getName().startsWith("UC")) {
        facts.add(constant.getName() + " == " + constant.getInt(null));
      }
    }
    for (UcxAbi.Field field : UcxAbi.Field.values()) {
      facts.add("offsetof(%s, %s) == %d".formatted(field.struct, field.member, field.offset));
      facts.add("sizeof(%s().%s) == %d".formatted(field.struct, field.member, field.bytes));
      facts.add("sizeof(%s) <= %d".formatted(field.struct, UcxAbi.STRUCT_BYTES));
    }
    for (String struct : List.of("ucp_params_t", "ucp_worker_params_t", "ucp_ep_params_t")) {
      facts.add(
          "offsetof(%1$s, field_mask) == 0 && sizeof(%1$s().field_mask) == 8".formatted(struct));
    }
    for (UcpFunction function : UcpFunction.values()) {
      facts.add("has(%s, \"%s\")".formatted(function.symbol, function.signature));
    }
    assertEquals("", compile(folder, prefix, facts));
    assertNotEquals("", compile(folder, prefix, List.of("has(ucp_worker_progress, \"b l\")")));
  }

  /** Returns the compiler's complaints. */
  private static String compile(Path folder, Path prefix, List<String> facts) throws IOException {
    String source =
        facts.stream()
            .map(fact -> "static_assert(" + fact + ");\n")
            .collect(Collectors.joining("", PRELUDE, ""));
    Path file = Files.writeString(folder.resolve("facts.cc"), source);
    Process compiler =
        new ProcessBuilder(
                "g++",
                "-std=c++17",
                "-w",
                "-fsyntax-only",
                "-I" + prefix.resolve("include"),
                file.toString())
            .redirectErrorStream(true)
            .start();
    return new String(compiler.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
  }
}
