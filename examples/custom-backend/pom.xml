<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.example</groupId>
  <artifactId>custom-backend</artifactId>
  <version>1.0</version>
  <description>A ccl backend over Unix domain sockets</description>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>25</maven.compiler.release>
    <ccl.version>1.1.0</ccl.version>
  </properties>

  <dependencies>
    <!-- For its host devices. It brings the API and the runtime. -->
    <dependency>
      <groupId>io.ccl</groupId>
      <artifactId>ccl-backend-cpu</artifactId>
      <version>${ccl.version}</version>
    </dependency>
    <!-- It brings JUnit and jqwik. -->
    <dependency>
      <groupId>io.ccl</groupId>
      <artifactId>ccl-testkit</artifactId>
      <version>${ccl.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <!-- Finds a JDK 25 when Maven itself runs on an older one. -->
        <artifactId>maven-toolchains-plugin</artifactId>
        <version>3.3.0</version>
        <executions>
          <execution>
            <goals>
              <goal>select-jdk-toolchain</goal>
            </goals>
            <configuration>
              <version>[25,)</version>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.5.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.16.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.6.1</version>
      </plugin>
      <plugin>
        <!-- Later versions need Maven itself to run on JDK 25. -->
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.1.0</version>
      </plugin>
    </plugins>
  </build>
</project>
