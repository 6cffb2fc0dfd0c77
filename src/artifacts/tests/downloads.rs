use std::fs::File;
use std::time::SystemTime;

use futures::future::join_all;

use super::server::Reply::*;
use super::server::{BODY, Server};
use super::*;

#[tokio::test]
async fn many_tasks_and_later_runs_share_one_download() {
    let ((home, cache), server) = (cache(), Server::start(&[Whole]).await);
    let tool = artifact(&server.url, BODY);
    let mut results = join_all((0..20).map(|_| cache.fetch(&tool))).await;
    results.push(Cache::at(home.path().join("cache")).fetch(&tool).await);
    for cached in results.into_iter().map(Result::unwrap) {
        assert_eq!((cached.digest, cached.size), (tool.digest, BODY.len() as u64));
        assert_eq!(fs::read(cached.path).unwrap(), BODY);
    }
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn a_stuck_or_killed_run_does_not_hinder_another() {
    let ((home, cache), server) = (cache(), Server::start(&[Stalled, Whole]).await);
    let tool = artifact(&server.url, BODY);
    let (other_run, wanted) = (Cache::at(home.path().join("cache")), tool.clone());
    let stuck = tokio::spawn(async move { other_run.fetch(&wanted).await });
    while server.requests().is_empty() && !stuck.is_finished() {
        tokio::task::yield_now().await;
    }
    let cached = cache.fetch(&tool).await.unwrap();
    stuck.abort();
    assert!(stuck.await.unwrap_err().is_cancelled());
    assert_eq!(fs::read(cached.path).unwrap(), BODY);
}

#[tokio::test]
async fn only_abandoned_partial_files_are_removed() {
    let ((home, cache), server) = (cache(), Server::start(&[Whole]).await);
    let partial = home.path().join("cache/partial");
    fs::create_dir_all(&partial).unwrap();
    let paths =
        [("bootstrap-old", 2), ("bootstrap-new", 0), ("foreign", 2)].map(|(name, hours)| {
            let written = SystemTime::now() - Duration::from_hours(hours);
            File::create(partial.join(name)).unwrap().set_modified(written).unwrap();
            partial.join(name)
        });
    cache.fetch(&artifact(&server.url, BODY)).await.unwrap();
    assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
}

#[tokio::test]
async fn transient_failures_are_retried_and_redirects_followed() {
    let server = Server::start(&[Status(503), Truncated, Status(429), Redirect, Whole]).await;
    let (home, cache) = cache();
    let cached = cache.fetch(&artifact(&server.url, BODY)).await.unwrap();
    assert_eq!(fs::read(&cached.path).unwrap(), BODY);
    assert_eq!(files_in(&home), [cached.path]);
    assert!(server.requests()[4].starts_with("GET /moved "));
}

#[tokio::test]
async fn failures_are_explained_without_credentials_and_leave_only_what_can_be_resumed() {
    for (script, requests, explanation) in [
        (&[Status(404)], 1, "404 Not Found; check the version"),
        (&[Status(401)], 1, "check the credentials"),
        (&[Status(503)], 4, "503 Service Unavailable; try again"),
        (&[Truncated], 4, "end of file"),
        (&[Altered], 1, "was discarded"),
        (&[Redirect], 11, "too many redirects"),
    ] {
        let ((home, cache), server) = (cache(), Server::start(script).await);
        let url = server.url.replace("//", "//user:s3cret@") + "?token=s3cret";
        let error = cache.fetch(&artifact(&url, BODY)).await.unwrap_err();
        let text = format!("{error} {error:?}");
        assert!(text.contains(explanation) && text.contains(&server.url), "{text}");
        assert!(!text.contains("s3cret"), "{text}");
        assert_eq!(server.requests().len(), requests, "{text}");
        assert!(server.requests()[0].contains("Basic dXNlcjpzM2NyZXQ="));
        assert_eq!(files_in(&home).len(), usize::from(matches!(script, [Truncated])), "{text}");
    }
}

#[tokio::test]
async fn a_link_that_keeps_breaking_gets_there_in_pieces() {
    let ((home, cache), server) = (cache(), Server::start(&[Piece(50_000)]).await);
    let cached = cache.fetch(&artifact(&server.url, BODY)).await.unwrap();
    assert_eq!(fs::read(&cached.path).unwrap(), BODY);
    assert_eq!(files_in(&home), [cached.path]);
    assert_eq!(server.requests().len(), 6);
}

#[tokio::test]
async fn the_next_run_resumes_and_starts_again_if_the_beginning_was_wrong() {
    let script = &[Truncated, Status(404), Piece(usize::MAX)];
    let too_long = [BODY, b"more"].concat();
    for (beginning, requests) in [(None, 3), (Some(&b"wrong"[..]), 4), (Some(&too_long), 4)] {
        let ((home, cache), server) = (cache(), Server::start(script).await);
        let tool = artifact(&server.url, BODY);
        cache.fetch(&tool).await.unwrap_err();
        beginning.inspect(|bytes| fs::write(&files_in(&home)[0], bytes).unwrap());
        let cached = Cache::at(home.path().join("cache")).fetch(&tool).await.unwrap();
        assert_eq!(fs::read(cached.path).unwrap(), BODY);
        let start = beginning.map_or(BODY.len() / 2, <[u8]>::len);
        assert!(server.requests()[2].contains(&format!("range: bytes={start}-")));
        assert_eq!(server.requests().len(), requests);
    }
}

#[tokio::test]
async fn each_run_sees_damage_that_left_the_time_alone() {
    let ((home, cache), server) = (cache(), Server::start(&[Whole]).await);
    let tool = artifact(&server.url, BODY);
    let path = cache.fetch(&tool).await.unwrap().path;
    let time = fs::metadata(&path).unwrap().modified().unwrap();
    fs::write(&path, vec![0; BODY.len()]).unwrap();
    File::open(&path).unwrap().set_modified(time).unwrap();
    let cached = Cache::at(home.path().join("cache")).fetch(&tool).await.unwrap();
    assert_eq!(fs::read(cached.path).unwrap(), BODY);
}

#[test]
fn published_digests_come_alone_or_in_lists() {
    let (ours, other) = (Digest::of("ours"), Digest::of("other"));
    for text in [
        format!("{ours}\r\n"),
        format!("{other}  runc.amd64.asc\n{ours} *release/runc.amd64\n"),
        format!("-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{ours}  runc.amd64\n"),
    ] {
        assert_eq!(published::find(&text, "runc.amd64"), Some(ours), "{text}");
    }
    for text in [format!("{other}  runc.arm64"), "<html>".into(), String::new()] {
        assert_eq!(published::find(&text, "runc.amd64"), None);
    }
}

#[tokio::test]
async fn silence_times_out() {
    let ((_home, mut cache), server) = (cache(), Server::start(&[Stalled]).await);
    cache.retry.stall = Duration::from_millis(50);
    let error = cache.fetch(&artifact(&server.url, BODY)).await.unwrap_err();
    assert!(error.to_string().contains("timed out"), "{error}");
}

#[tokio::test]
async fn waiting_tasks_share_a_failure_but_later_ones_try_again() {
    let ((_home, cache), server) = (cache(), Server::start(&[Status(404), Whole]).await);
    let tool = artifact(&server.url, BODY);
    assert!(join_all((0..5).map(|_| cache.fetch(&tool))).await.iter().all(Result::is_err));
    cache.fetch(&tool).await.unwrap();
    assert_eq!(server.requests().len(), 2);
}

#[tokio::test]
async fn a_damaged_file_is_fetched_again_but_a_touched_one_is_not() {
    let ((_home, cache), server) = (cache(), Server::start(&[Whole]).await);
    let tool = artifact(&server.url, BODY);
    let path = cache.fetch(&tool).await.unwrap().path;
    for (contents, requests) in [(BODY, 1), (&BODY[1..], 2), (&vec![0; BODY.len()], 3)] {
        fs::write(&path, contents).unwrap();
        assert_eq!(fs::read(cache.fetch(&tool).await.unwrap().path).unwrap(), BODY);
        assert_eq!(server.requests().len(), requests);
    }
}

#[tokio::test]
async fn local_files_are_copied_and_checked() {
    let (home, cache) = cache();
    let (directory, source) = (home.path().display(), home.path().join("my tool"));
    let url = format!("file://{directory}/my%20tool");
    fs::write(&source, BODY).unwrap();
    assert!(matches!(cache.fetch(&artifact(&url, b"other")).await, Err(Error::Mismatch { .. })));
    let cached = cache.fetch(&artifact(&url, BODY)).await.unwrap();
    fs::remove_file(source).unwrap();
    assert_eq!(fs::read(cached.path).unwrap(), BODY);

    for url in [&url, &format!("file://{directory}"), "file://relative/tool", "tool", "x:tool"] {
        let result = cache.fetch(&artifact(url, b"other")).await;
        assert!(matches!(result, Err(Error::Download { .. })), "{url}: {result:?}");
    }
}

#[tokio::test]
async fn an_unwritable_cache_is_not_blamed_on_the_server() {
    let ((home, cache), server) = (cache(), Server::start(&[Whole]).await);
    fs::write(home.path().join("cache"), "not a directory").unwrap();
    assert!(matches!(cache.fetch(&artifact(&server.url, BODY)).await, Err(Error::Cache { .. })));
}

#[test]
fn even_malformed_urls_lose_their_credentials() {
    for (url, shown) in [
        ("https://u:p@ss/word@mirror.test/a?sig=1", "https://mirror.test/a"),
        ("https://u:pass#word@mirror.test/a", "https://…"),
        ("https://mirror.test/a?user=u@x&sig=1", "https://…"),
        ("u:pass://word@mirror.test/a", "mirror.test/a"),
        ("file:///home/u@corp/a", "file:///home/u@corp/a"),
    ] {
        assert_eq!(redact(url), shown);
    }
}
