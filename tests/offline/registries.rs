//! Pulling images.

use std::fs;
use std::time::{Duration, Instant};

use bootstrap::artifacts::{Cache, Registries, image_names};
use bootstrap::base::digest::Digest;
use bootstrap::model::Architecture::{self, Amd64, Arm64};
use tempfile::TempDir;

use crate::server::{Guard, LOGIN, Server};
use crate::support::assert_says;

fn registry() -> (Server, Digest) {
    let server = Server::start();
    let digest = server.push("team/app", "1", &["s390x", "arm64", "amd64"]);
    (server, digest)
}

/// The archive as text.
async fn pull(
    server: &Server,
    image: &str,
    architecture: Architecture,
    login: Option<&str>,
) -> Result<String, String> {
    let home = TempDir::new().unwrap();
    let host = server.url.trim_start_matches("http://");
    let registries = Registries {
        places: [("images.test".into(), server.url.parse().unwrap())].into(),
        logins: login.map(|login| (host.into(), login.into())).into_iter().collect(),
    };
    let (cache, image) = (Cache::at(home.path().into()), format!("images.test/{image}"));
    let archive =
        cache.pull(&registries, &image, architecture).await.map_err(|it| it.to_string())?;
    assert_eq!(image_names(&archive).await.unwrap(), [image]);
    Ok(String::from_utf8_lossy(&fs::read(archive.path).unwrap()).into())
}

#[tokio::test]
async fn an_index_gives_only_the_architecture_that_is_asked_for() {
    let (server, digest) = registry();
    for image in ["team/app:1", "team/app:1-arm64", &format!("team/app@sha256:{digest}")] {
        let archive = pull(&server, image, Arm64, None).await.unwrap();
        assert!(archive.contains("team/app for arm64") && !archive.contains("amd64"));
        assert_eq!(archive, pull(&server, image, Arm64, None).await.unwrap());
    }
    server.push("team/old", "1", &["amd64", "386"]);
    let refusal = pull(&server, "team/old:1", Arm64, None).await.unwrap_err();
    assert_says(refusal, "it is built for linux/amd64, linux/386, not linux/arm64");
    let refusal = pull(&server, "team/app:1-arm64", Amd64, None).await.unwrap_err();
    assert_says(refusal, "it is built for linux/arm64, not linux/amd64");
    assert_says(pull(&server, "team/app:2", Amd64, None).await.unwrap_err(), "not found on");
}

#[tokio::test]
async fn passwords_and_tokens_open_what_they_should() {
    let (server, _) = registry();
    for (guard, login, works) in [
        (Guard::AnonymousToken, None, true),
        (Guard::Token, Some(LOGIN), true),
        (Guard::Token, None, false),
        (Guard::Basic, Some(LOGIN), true),
        (Guard::Basic, Some("d3Jvbmc="), false),
        (Guard::Basic, None, false),
    ] {
        server.state().guard = guard;
        match pull(&server, "team/app:1", Amd64, login).await {
            Ok(_) => assert!(works),
            Err(error) => assert!(!works && error.contains("and the login in"), "{error}"),
        }
    }
}

#[tokio::test]
async fn a_token_that_expires_is_renewed() {
    let (server, _) = registry();
    server.state().guard = Guard::Token;
    server.state().token_life = Some(1);
    let archive = pull(&server, "team/app:1", Amd64, Some(LOGIN)).await.unwrap();
    assert!(archive.contains("team/app for amd64"));
    let tokens = server.state().requests.iter().filter(|it| it.contains("/token?")).count();
    assert_eq!(tokens, 4, "one each for the index, the manifest and the two blobs");

    server.state().tokens_left = Some(2);
    let refusal = pull(&server, "team/app:1", Amd64, Some(LOGIN)).await.unwrap_err();
    assert_says(refusal, "/token returned 401");
}

#[tokio::test]
async fn a_blob_that_no_token_opens_is_asked_for_twice() {
    let (server, _) = registry();
    server.state().guard = Guard::Token;
    // The redirect leads to a repository that the token is not for.
    server.state().storage = Some(format!("{}/v2/other", server.url));
    assert_says(pull(&server, "team/app:1", Amd64, Some(LOGIN)).await.unwrap_err(), "401");
    assert_eq!(server.state().requests.iter().filter(|it| it.contains("/v2/other")).count(), 2);
}

#[tokio::test]
async fn retry_after_is_waited_out_unless_it_is_long() {
    let by_date =
        "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\nRetry-After: Sun, 06 Nov 1994 08:49:39 GMT";
    for busy in [("/manifests/", by_date), ("/blobs/", "Retry-After: 2")] {
        let ((server, _), start) = (registry(), Instant::now());
        server.state().busy = Some(busy);
        pull(&server, "team/app:1", Amd64, None).await.unwrap();
        assert!(start.elapsed() >= Duration::from_secs(2), "{busy:?}");

        server.state().busy = Some((busy.0, "Retry-After: 3600"));
        let refusal = pull(&server, "team/app:1", Amd64, None).await.unwrap_err();
        assert_says(refusal, "429 Too Many Requests, with Retry-After 1h");

        server.state().busy = Some((busy.0, "Retry-After: soon"));
        pull(&server, "team/app:1", Amd64, None).await.unwrap();
    }
}

#[tokio::test]
async fn the_storage_behind_a_redirect_gets_no_credentials() {
    let ((server, _), (storage, _)) = (registry(), registry());
    server.state().guard = Guard::Basic;
    server.state().storage = Some(storage.url.clone());
    pull(&server, "team/app:1", Amd64, Some(LOGIN)).await.unwrap();
    let requests = storage.state().requests.clone();
    assert!(requests.len() == 2 && !requests.concat().contains("authorization"), "{requests:?}");
}

#[tokio::test]
async fn altered_blobs_and_manifests_are_refused() {
    for (kind, refusal) in [("/blobs/", "was discarded"), ("/manifests/sha", "its manifest has")] {
        let (server, _) = registry();
        for (_, content) in server.state().files.iter_mut().filter(|(it, _)| it.contains(kind)) {
            content.push(b' ');
        }
        assert_says(pull(&server, "team/app:1", Amd64, None).await.unwrap_err(), refusal);
    }
}

#[tokio::test]
async fn plain_http_is_never_tried_unasked() {
    // Hangs up on whatever comes, and reports its first byte.
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let image = format!("{}/team/app:1", listener.local_addr().unwrap());
    let (home, registries, mut first_bytes) =
        (TempDir::new().unwrap(), Registries::default(), vec![]);
    let cache = Cache::at(home.path().into());
    let listen = async {
        while let Ok((mut stream, _)) = listener.accept().await {
            first_bytes.push(tokio::io::AsyncReadExt::read_u8(&mut stream).await.unwrap());
        }
    };
    tokio::select! {
        result = cache.pull(&registries, &image, Amd64) => assert_says(result.unwrap_err(), "`--registry`"),
        () = listen => unreachable!(),
    }
    const TLS_HANDSHAKE: u8 = 22;
    assert_eq!(first_bytes, [TLS_HANDSHAKE; 4]);
}
