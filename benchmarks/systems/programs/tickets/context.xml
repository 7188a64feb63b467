<Context>
  <JarScanner scanClassPath="false"/>
  <Resource name="jdbc/tickets" type="javax.sql.DataSource" maxTotal="12" maxWaitMillis="3000"
            driverClassName="org.mariadb.jdbc.Driver" url="jdbc:mariadb://mariadb/tickets" username="app"/>
</Context>
