# How programs in a sandbox find its proxy. Loopback is the sandbox's own, and is reached directly.
set:
  HTTP_PROXY: http://127.0.0.1:{{port}}
  HTTPS_PROXY: http://127.0.0.1:{{port}}
  http_proxy: http://127.0.0.1:{{port}}
  https_proxy: http://127.0.0.1:{{port}}
  NO_PROXY: localhost,.localhost,127.0.0.1,127.0.0.0/8,0.0.0.0,::1
  no_proxy: localhost,.localhost,127.0.0.1,127.0.0.0/8,0.0.0.0,::1
  # These tools ignore the variables above, or prefer a proxy that their own settings name.
  NODE_USE_ENV_PROXY: '1'
  npm_config_proxy: http://127.0.0.1:{{port}}
  npm_config_https_proxy: http://127.0.0.1:{{port}}
  YARN_HTTP_PROXY: http://127.0.0.1:{{port}}
  YARN_HTTPS_PROXY: http://127.0.0.1:{{port}}
  CARGO_HTTP_PROXY: http://127.0.0.1:{{port}}
append:
  # Every JVM reads this, those of Maven, Gradle and sbt too. Maven 3.9 must be told to heed it.
  JAVA_TOOL_OPTIONS: >-
    -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={{port}} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={{port}}
  MAVEN_OPTS: -Daether.connector.http.useSystemProperties=true
