//! Serves a bounded number of connections, none of which can keep another out.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::{AbortHandle, JoinSet};

const CONNECTIONS: usize = 256;

/// How long a connection may take to send a request's head, or stay idle.
const HEAD_TIME: Duration = Duration::from_secs(10);

struct Connection {
    task: AbortHandle,
    /// Each request that is being served holds a clone.
    requests: Arc<()>,
}

pub(super) async fn accept(listener: TcpListener, router: Router) {
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(64 << 10);
    let (mut tasks, mut open) = (JoinSet::new(), VecDeque::<Connection>::new());
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        while tasks.try_join_next().is_some() {}
        open.retain(|it| !it.task.is_finished());
        if open.len() == CONNECTIONS {
            let idle = open.iter().position(|it| Arc::strong_count(&it.requests) == 1);
            if let Some(oldest) = open.remove(idle.unwrap_or(0)) {
                oldest.task.abort();
            }
        }
        _ = stream.set_nodelay(true);
        let (router, requests) = (TowerToHyperService::new(router.clone()), Arc::new(()));
        let counter = Arc::downgrade(&requests);
        let service = service_fn(move |request| {
            let (mark, response) = (counter.upgrade(), router.call(request));
            async move {
                let response = response.await;
                drop(mark);
                response
            }
        });
        open.push_back(Connection {
            task: tasks.spawn(http.serve_connection(TokioIo::new(stream), service)),
            requests,
        });
    }
}
