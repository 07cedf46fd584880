<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.ccl</groupId>
    <artifactId>ccl-parent</artifactId>
    <version>1.1.0</version>
  </parent>
  <artifactId>ccl-backend-aeron</artifactId>
  <description>Transports over Aeron IPC and UDP</description>

  <properties>
    <test.jvm.flags>--add-exports java.base/jdk.internal.misc=org.agrona,ALL-UNNAMED</test.jvm.flags>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.ccl</groupId>
      <artifactId>ccl-api</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.ccl</groupId>
      <artifactId>ccl-backend-cpu</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.aeron</groupId>
      <artifactId>aeron-driver</artifactId>
      <version>1.49.3</version>
    </dependency>
    <dependency>
      <groupId>io.ccl</groupId>
      <artifactId>ccl-testkit</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
