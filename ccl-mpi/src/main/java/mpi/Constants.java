package mpi;

/**
 * The integer constants of {@link MPI}. Wildcards, UNDEFINED and the results of comparing have MPJ
 * Express's values, since its programs have those compiled or written in.
 */
abstract class Constants {
  Constants() {}

  /** As a source, matches any rank. */
  public static final int ANY_SOURCE = -2;

  /** As the tag of a receive, matches any tag. */
  public static final int ANY_TAG = -2;

  /** A rank with which every send and receive ends at once. */
  public static final int PROC_NULL = -3;

  /** No rank, index, count or colour. */
  public static final int UNDEFINED = -1;

  /** A thread level. */
  public static final int THREAD_SINGLE = 0;

  /** A thread level. */
  public static final int THREAD_FUNNELED = 1;

  /** A thread level. */
  public static final int THREAD_SERIALIZED = 2;

  /** A thread level. */
  public static final int THREAD_MULTIPLE = 3;

  /** A kind of topology. */
  public static final int CART = 1;

  /** A kind of topology. */
  public static final int GRAPH = 2;

  /** A kind of topology. */
  public static final int DIST_GRAPH = 3;

  /** The same group or communicator. */
  public static final int IDENT = 0;

  /** The same members in another order. */
  public static final int SIMILAR = 1;

  /** Different members. */
  public static final int UNEQUAL = 2;

  /** Two communicators with the same members in the same order. */
  public static final int CONGRUENT = 3;

  /** The key of a predefined attribute of communicators. */
  public static final int TAG_UB = 0;

  /** The key of a predefined attribute of communicators. */
  public static final int HOST = 1;

  /** The key of a predefined attribute of communicators. */
  public static final int IO = 2;

  /** The key of a predefined attribute of communicators. */
  public static final int WTIME_IS_GLOBAL = 3;

  /** The key of a predefined attribute of communicators. */
  public static final int APPNUM = 4;

  /** The key of a predefined attribute of communicators. */
  public static final int LASTUSEDCODE = 5;

  /** The key of a predefined attribute of communicators. */
  public static final int UNIVERSE_SIZE = 6;

  /** The key of no attribute. */
  public static final int KEYVAL_INVALID = -1;

  /** The major version of the MPI standard that this API follows. */
  public static final int VERSION = 3;

  /** The minor version. */
  public static final int SUBVERSION = 1;

  /** What portable programs add to each message in an attached buffer. ccl does not use it. */
  public static final int BSEND_OVERHEAD = 128;

  /** What MPJ Express's programs leave free at the start of a packed buffer. */
  public static final int SEND_OVERHEAD = 0;

  /** What MPJ Express's programs leave free at the start of a packed buffer. */
  public static final int RECV_OVERHEAD = 0;

  /** The longest text that portable programs use. */
  public static final int MAX_OBJECT_NAME = 64;

  /** The longest text that portable programs use. */
  public static final int MAX_INFO_KEY = 36;

  /** The longest text that portable programs use. */
  public static final int MAX_INFO_VAL = 256;

  /** The error class of no error. */
  public static final int SUCCESS = 0;

  /** An error class. */
  public static final int ERR_BUFFER = 1;

  /** An error class. */
  public static final int ERR_COUNT = 2;

  /** An error class. */
  public static final int ERR_TYPE = 3;

  /** An error class. */
  public static final int ERR_TAG = 4;

  /** An error class. */
  public static final int ERR_COMM = 5;

  /** An error class. */
  public static final int ERR_RANK = 6;

  /** An error class. */
  public static final int ERR_REQUEST = 7;

  /** An error class. */
  public static final int ERR_ROOT = 8;

  /** An error class. */
  public static final int ERR_GROUP = 9;

  /** An error class. */
  public static final int ERR_OP = 10;

  /** An error class. */
  public static final int ERR_TOPOLOGY = 11;

  /** An error class. */
  public static final int ERR_DIMS = 12;

  /** An error class. */
  public static final int ERR_ARG = 13;

  /** An error class. */
  public static final int ERR_UNKNOWN = 14;

  /** An error class. */
  public static final int ERR_TRUNCATE = 15;

  /** An error class. */
  public static final int ERR_OTHER = 16;

  /** An error class. */
  public static final int ERR_INTERN = 17;

  /** An error class. */
  public static final int ERR_IN_STATUS = 18;

  /** An error class. */
  public static final int ERR_PENDING = 19;

  /** An error class. */
  public static final int ERR_ACCESS = 20;

  /** An error class. */
  public static final int ERR_AMODE = 21;

  /** An error class. */
  public static final int ERR_ASSERT = 22;

  /** An error class. */
  public static final int ERR_BAD_FILE = 23;

  /** An error class. */
  public static final int ERR_BASE = 24;

  /** An error class. */
  public static final int ERR_CONVERSION = 25;

  /** An error class. */
  public static final int ERR_DISP = 26;

  /** An error class. */
  public static final int ERR_DUP_DATAREP = 27;

  /** An error class. */
  public static final int ERR_FILE_EXISTS = 28;

  /** An error class. */
  public static final int ERR_FILE_IN_USE = 29;

  /** An error class. */
  public static final int ERR_FILE = 30;

  /** An error class. */
  public static final int ERR_INFO_KEY = 31;

  /** An error class. */
  public static final int ERR_INFO_NOKEY = 32;

  /** An error class. */
  public static final int ERR_INFO_VALUE = 33;

  /** An error class. */
  public static final int ERR_INFO = 34;

  /** An error class. */
  public static final int ERR_IO = 35;

  /** An error class. */
  public static final int ERR_KEYVAL = 36;

  /** An error class. */
  public static final int ERR_LOCKTYPE = 37;

  /** An error class. */
  public static final int ERR_NAME = 38;

  /** An error class. */
  public static final int ERR_NO_MEM = 39;

  /** An error class. */
  public static final int ERR_NOT_SAME = 40;

  /** An error class. */
  public static final int ERR_NO_SPACE = 41;

  /** An error class. */
  public static final int ERR_NO_SUCH_FILE = 42;

  /** An error class. */
  public static final int ERR_PORT = 43;

  /** An error class. */
  public static final int ERR_QUOTA = 44;

  /** An error class. */
  public static final int ERR_READ_ONLY = 45;

  /** An error class. */
  public static final int ERR_RMA_CONFLICT = 46;

  /** An error class. */
  public static final int ERR_RMA_SYNC = 47;

  /** An error class. */
  public static final int ERR_SERVICE = 48;

  /** An error class. */
  public static final int ERR_SIZE = 49;

  /** An error class. */
  public static final int ERR_SPAWN = 50;

  /** An error class. */
  public static final int ERR_UNSUPPORTED_DATAREP = 51;

  /** An error class. */
  public static final int ERR_UNSUPPORTED_OPERATION = 52;

  /** An error class. */
  public static final int ERR_WIN = 53;

  /** An error class. */
  public static final int ERR_PROC_ABORTED = 74;

  /** An error class. */
  public static final int ERR_SYSRESOURCE = -2;

  /** No error class is higher. */
  public static final int ERR_LASTCODE = 92;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int ROOT = -4;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int WIN_BASE = 7;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int WIN_SIZE = 8;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int WIN_DISP_UNIT = 9;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MAX_PORT_NAME = 1024;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MAX_DATAREP_STRING = 128;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int ORDER_C = 0;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int ORDER_FORTRAN = 1;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int DISTRIBUTE_BLOCK = 0;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int DISTRIBUTE_CYCLIC = 1;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int DISTRIBUTE_NONE = 2;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int DISTRIBUTE_DFLT_DARG = -1;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_CREATE = 1;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_RDONLY = 2;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_WRONLY = 4;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_RDWR = 8;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_DELETE_ON_CLOSE = 16;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_UNIQUE_OPEN = 32;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_EXCL = 64;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_APPEND = 128;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_SEQUENTIAL = 256;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int DISPLACEMENT_CURRENT = -54278278;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int SEEK_SET = 600;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int SEEK_CUR = 602;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int SEEK_END = 604;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_NOCHECK = 1;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_NOPRECEDE = 2;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_NOPUT = 4;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_NOSTORE = 8;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int MODE_NOSUCCEED = 16;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int LOCK_EXCLUSIVE = 1;

  /** For calls that ccl-mpi lacks; it lets programs compile. */
  public static final int LOCK_SHARED = 2;
}
