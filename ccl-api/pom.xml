<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.ccl</groupId>
    <artifactId>ccl-parent</artifactId>
    <version>1.1.0</version>
  </parent>
  <artifactId>ccl-api</artifactId>
  <description>The API for users and the SPI for backend authors</description>
</project>
