"""The kronfit service: REST routes, durable jobs, worker processes and the web page."""
