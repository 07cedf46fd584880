package io.ccl.cli;

import static io.ccl.cli.Cli.assertHas;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MistakesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          rnu                                       | choose from run, bench
          run                                       | name a program
          run --bakend tcp Main                     | did you mean --backend?
          run --backend tpc Main                    | no backend "tpc"; choose from
          run -Dccl.timeout=3s Main                 | did you mean -J-Dccl.timeout=3s?
          run -J-DCCL_SHM_DIR=x Main                | the property is -J-Dccl.shm.dir
          run -np 0 Main                            | -np is 0
          run -np two Main                          | 'two' is not an int
          run -np 20000 Main                        | at most 16384 ranks
          run -np 2000 --pin Main                   | --pin needs
          run --max-restarts -1 Main                | --max-restarts is -1
          run --grace soon Main                     | --grace is "soon"
          run --nnodes 2 Main                       | needs --node-rank
          run --nnodes 2 --node-rank 2 Main         | --node-rank is 2
          run --nnodes 2 --node-rank 1 Main         | needs --rendezvous
          run -cp target/classes io.ccl.cli.Mian    | no class io.ccl.cli.Mian
          run Nothing.java                          | no file Nothing.java
          run app.jar                               | put -jar before
          run -jar pom.xml                          | not a jar
          run -m app                                | -p PATH and -m MODULE go together
          bench                                     | OPERATION
          bench all_redcue                          | choose from all_reduce
          bench all_reduce -d float33               | choose from int8
          bench all_reduce -o xor                   | cannot do xor on float32
          bench scan -o avg                         | cannot do avg
          bench scan --placement out-of-place       | has no out-of-place form
          bench reduce -r 2                         | -r is 2
          bench all_reduce -b 1M -e 1K              | -b 1M is more than -e 1K
          bench all_reduce -e lots                  | takes a size
          bench all_reduce -f 0                     | -f is 0
          bench reduce -r any                       | takes 0 to 1, or all
          bench all_reduce -g 8                     | use -np 8
          bench all_reduce -t 2 --ngpus 3           | use -np 6
          bench all_reduce -m 20                    | use -n
          bench all_reduce -a 4                     | 1 (mean)
          bench all_reduce -G 1                     | CUDA graphs
          bench all_reduce -T 60                    | use -J-Dccl.timeout
          bench all_reduce -J out.json              | use --json
          bench all_reduce -Dccl.timeout=3s         | use -J-D
          bench all_reduce -i 1                     | over 10000 sizes
          bench all_reduce -n 0                     | -n is 0
          bench all_reduce --memory heap            | allocated, native, array
          bench all_reduce --json nowhere/out.json  | there is no directory
          bench all_reduce --html target            | it is a directory
          tune -np 1                                | 2 or more ranks
          tune send_receive                         | no algorithms
          trace                                     | PATH
          trace nowhere                             | no file or directory nowhere
          trace src                                 | holds no ccl-trace
          trace pom.xml                             | pom.xml is not a ccl trace
          """)
  void aMistakeGetsOneLine(String command, String answer) {
    Cli.here((Object[]) command.split(" ", -1)).expectRefusal(answer);
  }

  @ParameterizedTest
  @ValueSource(strings = {"run", "bench", "tune", "doctor", "trace"})
  void everyCommandHasHelp(String command) {
    assertHas(Cli.here(command, "--help").expect(0).out(), "Usage: ccl " + command);
    assertHas(Cli.here("--help").expect(0).out(), "  " + command + " ");
  }
}
