package com.example.tickets;

import jakarta.servlet.*;
import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.*;
import java.io.IOException;
import java.sql.*;
import java.util.*;
import java.util.logging.*;
import javax.naming.*;
import javax.sql.DataSource;

@WebServlet(urlPatterns = "/", loadOnStartup = 1)
public class Tickets extends HttpServlet {
    static class Inventory {}
    static class Ledger {}
    final Logger log = Logger.getLogger(Tickets.class.getName());
    final Object inventory = new Inventory(), ledger = new Ledger();
    final Map<String, byte[]> seatMaps = new Hashtable<>();

    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException, ServletException {
        String[] path = request.getRequestURI().split("/");
        response.setHeader("Cache-Control", path[1].equals("listings") ? "max-age=4" : "private");
        try {
            switch (path[1]) {
                case "health" -> response.getWriter().print("ok");
                case "listings" -> price("catalogue/" + path[2]);
                case "seats" -> response.getOutputStream().write(seatMap(path[2]), 0, 2000);
                case "orders" -> order(path[2]);
                case "book" -> book(path[2]);
                case "refund" -> refund(path[2]);
                default -> response.sendError(404);
            }
        } catch (SQLException | NamingException error) { throw new ServletException(error); }
    }

    Connection connect() throws SQLException, NamingException {
        return InitialContext.<DataSource>doLookup("java:comp/env/jdbc/tickets").getConnection();
    }

    void price(String what) throws IOException {
        var call = new java.net.URL("http://pricing:7000/" + what).openConnection();
        call.setReadTimeout(4000);
        try (var body = call.getInputStream()) { body.readAllBytes(); }
    }

    byte[] seatMap(String event) {
        if (event.endsWith("7")) log.warning("Event " + event + " has no venue photo, using default");
        return seatMaps.computeIfAbsent("main-hall", key -> new byte[1_500_000]);
    }

    void order(String id) throws SQLException, NamingException {
        String sql = "SELECT * FROM bookings WHERE id = " + Long.valueOf(id);
        try (var db = connect()) { db.createStatement().executeQuery(sql); }
    }

    void book(String event) throws IOException, SQLException, NamingException {
        synchronized (inventory) { price("fee/" + event); synchronized (ledger) { save(event, 1); } }
        if (event.endsWith("3")) log.severe("Loyalty points not credited: unknown card " + event);
    }

    void refund(String event) throws IOException, SQLException, NamingException {
        synchronized (ledger) { price("fee/" + event); save(event, -1); }
    }

    void save(String event, int seats) throws SQLException, NamingException {
        String sql = "INSERT bookings (event, seats) VALUE (" + Long.valueOf(event) + ", " + seats + ")";
        try (var db = connect(); var insert = db.createStatement()) { insert.execute(sql); }
    }
}
