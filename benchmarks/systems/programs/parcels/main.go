// A parcel service: tracking, quotes and bookings.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	_ "net/http/pprof"
	"os"
	"os/signal"
	"path"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/gomodule/redigo/redis"
	_ "github.com/lib/pq"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type server struct {
	db      *sql.DB
	cache   *redis.Pool
	mu      sync.RWMutex
	tariffs []byte
}

func say(level, message string) {
	now := time.Now().UTC().Format(time.RFC3339Nano)
	json.NewEncoder(os.Stderr).Encode(map[string]string{"ts": now, "level": level, "msg": message})
}

func askCarrier(resource string) ([]byte, error) {
	response, err := http.Get(os.Getenv("CARRIER_URL") + resource)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func (s *server) refreshTariffs() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if tariffs, err := askCarrier("/tariffs"); err == nil {
		s.tariffs = tariffs
	}
}

func (s *server) quote(ctx context.Context, id string) (string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return string(s.tariffs), nil
}

func (s *server) status(ctx context.Context, id string) (status string, err error) {
	cache := s.cache.Get()
	defer cache.Close()
	if status, err = redis.String(cache.Do("GET", "status:"+id)); err == redis.ErrNil {
		err = s.db.QueryRowContext(ctx, "SELECT status FROM parcels WHERE id = $1", id).Scan(&status)
		cache.Do("SETEX", "status:"+id, 10, status)
	}
	return status, err
}

func (s *server) track(ctx context.Context, id string) (status string, err error) {
	query := "SELECT status FROM parcels WHERE lower(reference) = md5($1)"
	err = s.db.QueryRowContext(ctx, query, id).Scan(&status)
	return status, err
}

func (s *server) history(ctx context.Context, id string) (string, error) {
	rows, err := s.db.Query("SELECT event FROM scans WHERE parcel = $1", id)
	if err != nil {
		return "", err
	}
	var events, event string
	for rows.Next() {
		rows.Scan(&event)
		if event == "returned" {
			return "returned to sender", nil
		}
		events += event + "\n"
	}
	return events, rows.Err()
}

func (s *server) book(ctx context.Context, id string) (string, error) {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer tx.Rollback()
	if _, err = tx.Exec("INSERT INTO bookings (parcel) VALUES ($1)", id); err != nil {
		return "", err
	}
	if _, err = askCarrier("/labels"); err != nil {
		return "", err
	}
	return "booked", tx.Commit()
}

func handler(serve func(context.Context, string) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id := path.Base(r.URL.Path)
		if len(id) == 1 {
			say("warn", "short parcel numbers are deprecated")
		}
		body, err := serve(r.Context(), id)
		if err != nil {
			say("error", fmt.Sprintf("%s %s: %v", r.Method, r.URL.Path, err))
			w.WriteHeader(http.StatusInternalServerError)
		}
		io.WriteString(w, body)
	}
}

func main() {
	db, err := sql.Open("postgres", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	size, _ := strconv.Atoi(os.Getenv("DB_MAX_OPEN"))
	db.SetMaxOpenConns(size)
	prometheus.MustRegister(collectors.NewDBStatsCollector(db, "parcels"))
	dial := func() (redis.Conn, error) { return redis.Dial("tcp", os.Getenv("REDIS_ADDR")) }
	s := &server{db: db, cache: &redis.Pool{MaxIdle: 4, Dial: dial}}
	go func() {
		for ; ; time.Sleep(4 * time.Second) {
			s.refreshTariffs()
		}
	}()

	http.Handle("/metrics", promhttp.Handler())
	http.Handle("/quote/", handler(s.quote))
	http.Handle("/status/", handler(s.status))
	http.Handle("/track/", handler(s.track))
	http.Handle("/history/", handler(s.history))
	http.Handle("/book/", handler(s.book))
	web := &http.Server{Addr: os.Getenv("LISTEN")}
	go web.ListenAndServe()
	say("info", "parcels "+os.Getenv("RELEASE")+" listening on "+web.Addr)

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
	say("info", "shutting down")
	web.Shutdown(context.Background())
}
