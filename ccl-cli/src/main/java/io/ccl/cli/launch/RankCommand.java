package io.ccl.cli.launch;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * What each rank's JVM runs.
 *
 * @param flags what ccl and the program need of the JVM; the user's own flags come after them
 * @param main the main class or module, and its arguments
 */
public record RankCommand(List<String> flags, List<String> main) {
  private static final String VECTORS = "--add-modules=jdk.incubator.vector";
  private static final String FOR_AGRONA = "--add-exports=java.base/jdk.internal.misc=";

  /** Returns a program on a class path, which must hold ccl's jars. */
  public static RankCommand onClassPath(
      List<Path> classPath, List<String> flags, String mainClass, List<String> args) {
    return new RankCommand(
        concat(
            List.of(
                VECTORS,
                FOR_AGRONA + "ALL-UNNAMED",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                Libraries.join(classPath)),
            flags),
        concat(List.of(mainClass), args));
  }

  /** Returns a program on a module path, which must hold ccl's jars. */
  public static RankCommand onModulePath(
      List<Path> modulePath, List<String> flags, String module, List<String> args) {
    List<String> needed = new ArrayList<>(List.of(VECTORS, "--add-modules=io.ccl.api"));
    // The JVM complains of a flag for a module that is not there.
    String path = Libraries.join(modulePath);
    if (path.contains("ccl-backend-aeron")) {
      needed.add(FOR_AGRONA + "org.agrona");
    }
    if (path.contains("ccl-backend-ucx")) {
      needed.add("--enable-native-access=io.ccl.backend.ucx");
    }
    if (path.contains("ccl-backend-nccl")) {
      needed.add("--enable-native-access=io.ccl.backend.nccl,jcuda");
    }
    needed.addAll(List.of("-p", path));
    return new RankCommand(concat(needed, flags), concat(List.of("-m", module), args));
  }

  /** Returns a program that is a class of this command line. */
  public static RankCommand builtIn(
      Class<?> mainClass, List<Path> extraClassPath, List<String> args) {
    List<Path> classPath = Libraries.all();
    classPath.addAll(extraClassPath);
    return onClassPath(classPath, List.of(), mainClass.getName(), args);
  }

  /** Runs it once outside a job, in the launcher's own environment, and returns its exit status. */
  public int runAlone(List<String> userFlags) throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(command(userFlags)).inheritIO().redirectError(Redirect.PIPE).start();
    Output output = new Output();
    OutputRelay errors = output.relayErrors(process.getErrorStream(), "");
    int status = process.waitFor();
    errors.finish();
    return output.status(status);
  }

  /** Returns the whole command, on the JDK that runs the launcher. */
  List<String> command(List<String> userFlags) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    // A killed JVM would leave its hsperfdata file behind.
    command.add("-XX:+PerfDisableSharedMem");
    command.addAll(flags);
    command.addAll(userFlags);
    command.addAll(main);
    return command;
  }

  private static List<String> concat(List<String> first, List<String> second) {
    List<String> both = new ArrayList<>(first);
    both.addAll(second);
    return List.copyOf(both);
  }
}
