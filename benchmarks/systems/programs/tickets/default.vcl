vcl 4.1;
backend tomcat {
    .host = "tomcat:8081";
    .first_byte_timeout = 6s;
    .probe = { .url = "/health"; .interval = 2s; .timeout = 2s; .window = 5; .threshold = 3; .initial = 3; }
}
