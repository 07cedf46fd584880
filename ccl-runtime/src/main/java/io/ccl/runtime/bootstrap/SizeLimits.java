package io.ccl.runtime.bootstrap;

import io.ccl.internal.CclRuntime;
import io.ccl.spi.Settings;

/** The least size that a reconfiguration waits for, and the greatest to which it admits. */
public record SizeLimits(int least, int most) {
  public static final SizeLimits NONE = new SizeLimits(1, CclRuntime.MAX_RANKS);

  public static SizeLimits of(Settings settings) {
    int least = settings.integer("min.ranks", 1, CclRuntime.MAX_RANKS).orElse(NONE.least);
    return new SizeLimits(
        least, settings.integer("max.ranks", least, CclRuntime.MAX_RANKS).orElse(NONE.most));
  }
}
