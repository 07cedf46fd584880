import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.constantpool.ClassEntry;
import java.lang.classfile.constantpool.MemberRefEntry;
import java.lang.classfile.constantpool.PoolEntry;

/** The class files that are checked, and those of the JDK that they must link to, by name. */
final Map<String, Path> own = new TreeMap<>();

final Map<String, Path> jdk = new HashMap<>();
final Map<String, ClassModel> parsed = new HashMap<>();

/**
 * Checks that class files load on an older JDK, and that it has every class, method and field of
 * the JDK's that they name. Arguments: that JDK's home, and then folders of classes.
 */
void main(String[] args) throws IOException {
  try (FileSystem image =
          FileSystems.newFileSystem(URI.create("jrt:/"), Map.of("java.home", args[0]));
      Stream<Path> modules = Files.list(image.getPath("/modules"))) {
    for (Path module : modules.toList()) {
      index(module, jdk);
    }
    List<Path> files = new ArrayList<>();
    for (int i = 1; i < args.length; i++) {
      files.addAll(index(Path.of(args[i]), own));
    }
    int newestVersion = find("java/lang/Object").orElseThrow().majorVersion();
    Set<String> faults = new TreeSet<>();
    for (Path file : files) {
      ClassModel model = ClassFile.of().parse(file);
      if (model.majorVersion() > newestVersion || model.minorVersion() != 0) {
        faults.add(file + " has version " + model.majorVersion() + "." + model.minorVersion());
      }
      for (PoolEntry entry : model.constantPool()) {
        missing(entry).ifPresent(what -> faults.add(file + " needs " + what));
      }
    }
    faults.forEach(IO::println);
    IO.println(files.size() + " classes checked, with " + faults.size() + " faults");
    System.exit(files.isEmpty() || !faults.isEmpty() ? 1 : 0);
  }
}

List<Path> index(Path root, Map<String, Path> byName) throws IOException {
  try (Stream<Path> files = Files.walk(root)) {
    List<Path> classes = files.filter(file -> file.toString().endsWith(".class")).toList();
    for (Path file : classes) {
      byName.put(root.relativize(file).toString().replaceFirst("\\.class$", ""), file);
    }
    return classes;
  }
}

Optional<String> missing(PoolEntry entry) {
  if (entry instanceof ClassEntry type && isMissing(type.asInternalName())) {
    return Optional.of(type.asInternalName());
  }
  if (entry instanceof MemberRefEntry member && !has(member.owner().asInternalName(), member)) {
    return Optional.of(member.owner().asInternalName() + "." + member.name() + member.type());
  }
  return Optional.empty();
}

boolean isMissing(String name) {
  return name.matches("(java|javax|jdk)/.*") && !jdk.containsKey(name);
}

/** Returns whether a class declares or inherits a member. Those of libraries are not checked. */
boolean has(String owner, MemberRefEntry member) {
  ClassModel type = find(owner).orElse(null);
  if (type == null) {
    return !isMissing(owner);
  }
  String name = member.name().stringValue();
  String descriptor = member.type().stringValue();
  // The descriptor of a call such as invokeExact comes from the caller.
  boolean polymorphic = owner.matches("java/lang/invoke/(Method|Var)Handle");
  return type.fields().stream()
          .anyMatch(
              field ->
                  field.fieldName().equalsString(name)
                      && field.fieldType().equalsString(descriptor))
      || type.methods().stream()
          .anyMatch(
              method ->
                  method.methodName().equalsString(name)
                      && (polymorphic || method.methodType().equalsString(descriptor)))
      || (!name.equals("<init>")
          && Stream.concat(type.superclass().stream(), type.interfaces().stream())
              .anyMatch(parent -> has(parent.asInternalName(), member)));
}

Optional<ClassModel> find(String name) {
  return Optional.ofNullable(jdk.getOrDefault(name, own.get(name)))
      .map(file -> parsed.computeIfAbsent(name, _ -> parse(file)));
}

ClassModel parse(Path file) {
  try {
    return ClassFile.of().parse(file);
  } catch (IOException e) {
    throw new UncheckedIOException(e);
  }
}
