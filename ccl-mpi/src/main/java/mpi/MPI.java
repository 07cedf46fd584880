package mpi;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Starts and ends MPI, and holds its predefined objects. A process calls {@link #Init} once, which
 * joins the job as {@link io.ccl.Ccl#join()} does and takes the same settings.
 */
public final class MPI extends BufferMethods {
  /** All ranks of the job. */
  public static final Intracomm COMM_WORLD = new PredefinedComm(false);

  /** This rank alone. */
  public static final Intracomm COMM_SELF = new PredefinedComm(true);

  /** A null communicator. */
  public static final Comm COMM_NULL = new Intracomm(null);

  /** The group with no members. */
  public static final Group GROUP_EMPTY = new Group(new int[0]);

  /** A null group. */
  public static final Group GROUP_NULL = new Group(null);

  /** A null request. */
  public static final Request REQUEST_NULL = new Request(null);

  /** The status of no message. */
  public static final Status EMPTY_STATUS = new Status();

  /** How this process was started, under Open MPI's keys. */
  public static final Info INFO_ENV = new Info();

  /** Null hints. */
  public static final Info INFO_NULL = new Info();

  /** A failed call throws, and does nothing more. */
  public static final Errhandler ERRORS_RETURN = new Errhandler(Errhandler.Scope.NOTHING);

  /** A failed call first aborts its communicator on all ranks. */
  public static final Errhandler ERRORS_ABORT = new Errhandler(Errhandler.Scope.COMMUNICATOR);

  /** A failed call first aborts every communicator of which this rank is a member. */
  public static final Errhandler ERRORS_ARE_FATAL = new Errhandler(Errhandler.Scope.JOB);

  /** A null datatype. */
  public static final Datatype DATATYPE_NULL =
      new Datatype("MPI.DATATYPE_NULL", null, Primitive.BYTE);

  /** mpiJava's name for {@link #DATATYPE_NULL}. */
  public static final Datatype NULL = DATATYPE_NULL;

  /** Java's {@code byte}, which is signed in reductions. */
  public static final Datatype BYTE = primitive(Primitive.BYTE);

  /** Java's {@code char}. */
  public static final Datatype CHAR = primitive(Primitive.CHAR);

  /** Java's {@code short}. */
  public static final Datatype SHORT = primitive(Primitive.SHORT);

  /** Java's {@code boolean}, which takes one byte. */
  public static final Datatype BOOLEAN = primitive(Primitive.BOOLEAN);

  /** Java's {@code int}. */
  public static final Datatype INT = primitive(Primitive.INT);

  /** Java's {@code long}. */
  public static final Datatype LONG = primitive(Primitive.LONG);

  /** Java's {@code float}. */
  public static final Datatype FLOAT = primitive(Primitive.FLOAT);

  /** Java's {@code double}. */
  public static final Datatype DOUBLE = primitive(Primitive.DOUBLE);

  /**
   * An element of an array of objects, which travels by Java serialization. The receiver applies
   * the JVM's serial filter, {@code jdk.serialFilter}. No other datatype deserializes anything.
   */
  public static final Datatype OBJECT = primitive(Primitive.OBJECT);

  /** A byte that {@link Comm#pack} wrote. */
  public static final Datatype PACKED =
      new Datatype("MPI.PACKED", Datatype.layoutOf(BYTE), Primitive.BYTE);

  /** In a struct, marks the lower bound. */
  public static final Datatype LB = new Datatype("MPI.LB", Layout.marker(false), Primitive.BYTE);

  /** In a struct, marks the upper bound. */
  public static final Datatype UB = new Datatype("MPI.UB", Layout.marker(true), Primitive.BYTE);

  /** A complex number of two floats: see {@link FloatComplex}. */
  public static final Datatype FLOAT_COMPLEX = complex(FLOAT);

  /** A complex number of two doubles: see {@link DoubleComplex}. */
  public static final Datatype DOUBLE_COMPLEX = complex(DOUBLE);

  /** A value and an index, as two shorts. */
  public static final Datatype SHORT2 = pair("SHORT2", SHORT, SHORT);

  /** A value and an index, as two ints. */
  public static final Datatype INT2 = pair("INT2", INT, INT);

  /** A value and an index, as two longs. */
  public static final Datatype LONG2 = pair("LONG2", LONG, LONG);

  /** A value and an index, as two floats. */
  public static final Datatype FLOAT2 = pair("FLOAT2", FLOAT, FLOAT);

  /** A value and an index, as two doubles. */
  public static final Datatype DOUBLE2 = pair("DOUBLE2", DOUBLE, DOUBLE);

  /** A short and an int index, laid out as in C: see {@link #shortInt}. */
  public static final Datatype SHORT_INT = pair("SHORT_INT", SHORT, INT);

  /** A long and an int index, laid out as in C: see {@link #longInt}. */
  public static final Datatype LONG_INT = pair("LONG_INT", LONG, INT);

  /** A float and an int index: see {@link #floatInt}. */
  public static final Datatype FLOAT_INT = pair("FLOAT_INT", FLOAT, INT);

  /** A double and an int index, laid out as in C: see {@link #doubleInt}. */
  public static final Datatype DOUBLE_INT = pair("DOUBLE_INT", DOUBLE, INT);

  /** Reads and writes {@link #INT2} in bytes. */
  public static final Int2 int2 = new Int2();

  /** Reads and writes {@link #SHORT_INT}. */
  public static final ShortInt shortInt = new ShortInt();

  /** Reads and writes {@link #LONG_INT}. */
  public static final LongInt longInt = new LongInt();

  /** Reads and writes {@link #FLOAT_INT}. */
  public static final FloatInt floatInt = new FloatInt();

  /** Reads and writes {@link #DOUBLE_INT}. */
  public static final DoubleInt doubleInt = new DoubleInt();

  /** The maximum, as by {@link Math#max}. */
  public static final Op MAX = new Op(Predefined.MAX);

  /** The minimum, as by {@link Math#min}. */
  public static final Op MIN = new Op(Predefined.MIN);

  /** The sum. */
  public static final Op SUM = new Op(Predefined.SUM);

  /** The product. */
  public static final Op PROD = new Op(Predefined.PROD);

  /** Logical and, of booleans or of integers that are true unless 0. */
  public static final Op LAND = new Op(Predefined.LAND);

  /** Logical or. */
  public static final Op LOR = new Op(Predefined.LOR);

  /** Logical exclusive or. */
  public static final Op LXOR = new Op(Predefined.LXOR);

  /** Bitwise and. */
  public static final Op BAND = new Op(Predefined.BAND);

  /** Bitwise or. */
  public static final Op BOR = new Op(Predefined.BOR);

  /** Bitwise exclusive or. */
  public static final Op BXOR = new Op(Predefined.BXOR);

  /** The pair with the least value, and among equal values the one with the lowest index. */
  public static final Op MINLOC = new Op(Predefined.MINLOC);

  /** The pair with the greatest value, and among equal values the one with the lowest index. */
  public static final Op MAXLOC = new Op(Predefined.MAXLOC);

  /** For one-sided calls, which are not supported. */
  public static final Op REPLACE = new Op(Predefined.REPLACE);

  /** For one-sided calls, which are not supported. */
  public static final Op NO_OP = new Op(Predefined.NO_OP);

  /** The number of processors that this JVM may use. */
  public static final int NUM_OF_PROCESSORS = Runtime.getRuntime().availableProcessors();

  private static final long START_NANOS = System.nanoTime();

  static {
    INFO_NULL.free();
  }

  /** An instance holds nothing: all members are static. */
  public MPI() {}

  private static Datatype primitive(Primitive kind) {
    return new Datatype("MPI." + kind, Layout.of(kind), kind);
  }

  private static Datatype complex(Datatype real) {
    return new Datatype(real + "_COMPLEX", Layout.complex(Datatype.layoutOf(real)), real.base);
  }

  private static Datatype pair(String name, Datatype value, Datatype index) {
    Layout layout =
        new Layout.Builder()
            .add(Datatype.layoutOf(value), 0, 1)
            .add(Datatype.layoutOf(index), Math.max(value.base.bytes, index.base.bytes), 1)
            .build();
    return new Datatype("MPI." + name, layout, Primitive.BYTE);
  }

  /**
   * Joins the job, or makes a world of one if no launcher started this process, and returns {@code
   * args}.
   */
  public static String[] Init(String[] args) throws MPIException {
    Job.start(THREAD_SINGLE);
    return args;
  }

  /** As {@link #Init}, and returns the thread level asked for, since all are provided. */
  public static int InitThread(String[] args, int required) throws MPIException {
    Job.start(Checks.index(required, THREAD_MULTIPLE + 1, "the thread level", ERR_ARG));
    return required;
  }

  /**
   * Delivers what this rank has sent, and leaves the job. It does not wait for other ranks to call
   * it.
   */
  public static void Finalize() throws MPIException {
    Job.finish();
  }

  /** Returns whether {@link #Init} has been called. */
  public static boolean isInitialized() throws MPIException {
    return Job.isInitialized();
  }

  /** Returns whether {@link #Finalize} has been called. */
  public static boolean isFinalized() throws MPIException {
    return Job.isFinalized();
  }

  /** Returns the thread level that was asked for. */
  public static int queryThread() throws MPIException {
    Job.checkRunning();
    return Job.threadLevel();
  }

  /** Returns whether this thread called {@link #Init}. */
  public static boolean isThreadMain() throws MPIException {
    Job.checkRunning();
    return Job.onMainThread();
  }

  /** Returns the seconds since some moment, which differs between ranks. */
  public static double wtime() throws MPIException {
    return (System.nanoTime() - START_NANOS) / 1e9;
  }

  /** Returns the unit of {@link #wtime}, in seconds. */
  public static double wtick() throws MPIException {
    return 1e-9;
  }

  /** Returns the version of the MPI standard that this API follows. */
  public static Version getVersion() {
    return new Version();
  }

  /** Returns the name of this library. */
  public static String getLibVersion() {
    return "ccl-mpi, for MPI " + VERSION + "." + SUBVERSION;
  }

  /** Returns this host's name. */
  public static String getProcessorName() throws MPIException {
    return HostName.VALUE;
  }

  /**
   * Lets buffered sends that are still in progress hold as many bytes as the array has, plus 64
   * KiB. The array itself is not used.
   */
  public static void attachBuffer(byte[] buffer) throws MPIException {
    Detached.attach(buffer);
  }

  /** Waits until all buffered sends are on their way, and returns the attached array, or null. */
  public static byte @Nullable [] detachBuffer() throws MPIException {
    return Detached.detach() instanceof byte[] array ? array : null;
  }

  /** Does nothing: it is for profilers that intercept it. */
  public static void pControl(int level, @Nullable Object obj) {}

  /** MPJ Express's form of {@link #InitThread}, which returns {@code args}. */
  public static String[] initThread(int required, int provided, String[] args) {
    InitThread(args, required);
    return args;
  }

  /** MPJ Express's name for {@link #isThreadMain}. */
  public static boolean isMainThread() {
    return isThreadMain();
  }

  /** mpiJava's name for {@link #isInitialized}. */
  public static boolean Initialized() throws MPIException {
    return isInitialized();
  }

  /** mpiJava's name for {@link #wtime}. */
  public static double Wtime() throws MPIException {
    return wtime();
  }

  /** mpiJava's name for {@link #wtick}. */
  public static double Wtick() throws MPIException {
    return wtick();
  }

  /** mpiJava's name for {@link #getProcessorName}. */
  public static String Get_processor_name() throws MPIException {
    return getProcessorName();
  }

  /** mpiJava's name for {@link #attachBuffer}. */
  public static void Buffer_attach(byte[] buffer) throws MPIException {
    attachBuffer(buffer);
  }

  /** MPJ Express's form of {@link #attachBuffer}. */
  public static void Buffer_attach(ByteBuffer buffer) throws MPIException {
    Detached.attach(buffer);
  }

  /** MPJ Express's form of {@link #detachBuffer}. */
  public static void Buffer_detach() throws MPIException {
    Detached.detach();
  }

  /** Sets the error handler of {@link #COMM_WORLD}. */
  public static void Errorhandler_set(Errhandler errhandler) throws MPIException {
    COMM_WORLD.setErrhandler(errhandler);
  }

  /** Returns the error handler of {@link #COMM_WORLD}. */
  public static Errhandler Errorhandler_get() throws MPIException {
    return COMM_WORLD.getErrhandler();
  }
}
