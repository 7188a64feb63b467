<Server port="-1">
  <Service name="Catalina">
    <Connector address="tomcat" port="8081" maxThreads="40"/>
    <Engine name="Catalina" defaultHost="localhost" backgroundProcessorDelay="1">
      <Host name="localhost" appBase="webapps" undeployOldVersions="false">
        <Valve className="org.apache.catalina.valves.AccessLogValve" directory="/srv/log/tomcat"
               prefix="localhost_access_log" suffix=".txt" pattern="common" buffered="false"/>
      </Host>
    </Engine>
  </Service>
</Server>
