package io.ccl.testkit;

import io.ccl.testkit.device.DeviceRules;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.natives.NativeRules;
import io.ccl.testkit.transport.DeliveryRules;
import io.ccl.testkit.transport.DestinationRules;
import io.ccl.testkit.transport.FlushAndCloseRules;
import io.ccl.testkit.transport.HelpedReceiveRules;
import io.ccl.testkit.transport.ReduceInPlaceRules;
import io.ccl.testkit.world.AbortRules;
import io.ccl.testkit.world.CollectiveRules;
import io.ccl.testkit.world.DisagreementRules;
import io.ccl.testkit.world.GradientRules;
import io.ccl.testkit.world.LayoutRules;
import io.ccl.testkit.world.LifecycleRules;
import io.ccl.testkit.world.MessageRules;
import io.ccl.testkit.world.MessagingRules;
import io.ccl.testkit.world.ObjectRules;
import io.ccl.testkit.world.OptionalTypeRules;
import io.ccl.testkit.world.ReconfigurationRules;
import java.util.List;
import java.util.stream.Stream;

/** All rules, in the order of docs/spec.md. */
final class Rules {
  static final List<Rule> ALL =
      Stream.of(
              DeviceRules.all(),
              DeliveryRules.all(),
              FlushAndCloseRules.all(),
              ReduceInPlaceRules.all(),
              HelpedReceiveRules.all(),
              ReduceInPlaceRules.amongAllRanks(),
              DestinationRules.all(),
              NativeRules.all(),
              CollectiveRules.all(),
              LayoutRules.all(),
              OptionalTypeRules.all(),
              ObjectRules.all(),
              GradientRules.all(),
              MessageRules.all(),
              MessagingRules.all(),
              DisagreementRules.all(),
              AbortRules.all(),
              LifecycleRules.all(),
              ReconfigurationRules.all())
          .flatMap(List::stream)
          .toList();

  private Rules() {}

  /** Returns the names, or throws if one is neither a rule nor a part and would select nothing. */
  static List<String> requireKnown(List<String> names) {
    for (String name : names) {
      if (ALL.stream().noneMatch(rule -> rule.isAmong(List.of(name)))) {
        throw new IllegalArgumentException(
            "there is no rule or part \"%s\": parts are %s, and rules are such as T3"
                .formatted(name, ALL.stream().map(Rule::part).distinct().toList()));
      }
    }
    return names;
  }
}
