<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%d{ISO8601} %-5level ${HOSTNAME} %logger{30} %msg%n</pattern>
    </encoder>
  </appender>
  <root>
    <appender-ref ref="out"/>
  </root>
</configuration>
