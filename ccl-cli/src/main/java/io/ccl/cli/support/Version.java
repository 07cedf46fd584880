package io.ccl.cli.support;

/** The release of ccl that this command line belongs to. */
public final class Version {
  private Version() {}

  /** Returns it, such as {@code 1.0.0}. */
  public static String current() {
    return Text.resource(Version.class, "version.txt").strip();
  }
}
