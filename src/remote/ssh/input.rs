//! A script's stdin, in chunks that become SSH packets without another copy.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use futures::stream::{self, BoxStream, StreamExt};
use tokio::io::{AsyncRead, AsyncReadExt};

const CHUNK: usize = 256 * 1024;

pub type Chunks<'a> = BoxStream<'a, io::Result<Vec<u8>>>;

pub fn of_reader<'a>(reader: impl AsyncRead + Unpin + Send + 'a) -> Chunks<'a> {
    let next = |mut reader: Box<dyn AsyncRead + Unpin + Send + 'a>| async {
        let mut chunk = Vec::with_capacity(CHUNK);
        reader.read_buf(&mut chunk).await?;
        Ok(unless_empty(chunk, reader))
    };
    stream::try_unfold(Box::new(reader) as _, next).boxed()
}

/// Concatenates the files. Each is open only while it is read.
pub fn of_files(paths: Vec<PathBuf>) -> Chunks<'static> {
    let next = |(path, file): (PathBuf, Option<File>)| async {
        let read = move || {
            let named = |cause| io::Error::other(format!("{}: {cause}", path.display()));
            let file = file.map_or_else(|| File::open(&path), Ok).map_err(named)?;
            let mut chunk = Vec::with_capacity(CHUNK);
            (&file).take(CHUNK as u64).read_to_end(&mut chunk).map_err(named)?;
            Ok(unless_empty(chunk, (path, Some(file))))
        };
        tokio::task::spawn_blocking(read).await?
    };
    stream::iter(paths).flat_map(move |path| stream::try_unfold((path, None), next)).boxed()
}

fn unless_empty<T>(mut chunk: Vec<u8>, source: T) -> Option<(Vec<u8>, T)> {
    // A packet in a queue keeps its whole chunk alive.
    chunk.shrink_to_fit();
    (!chunk.is_empty()).then_some((chunk, source))
}

#[cfg(test)]
mod tests {
    use futures::TryStreamExt;

    use super::*;

    #[tokio::test]
    async fn files_follow_each_other_and_a_missing_one_is_named() {
        let dir = tempfile::tempdir().unwrap();
        let contents = [vec![1; CHUNK + 1], vec![], vec![2; CHUNK], vec![3]];
        let mut paths = Vec::new();
        for (index, content) in contents.iter().enumerate() {
            paths.push(dir.path().join(index.to_string()));
            std::fs::write(&paths[index], content).unwrap();
        }
        assert!(of_files(paths.clone()).try_concat().await.unwrap() == contents.concat());

        paths.push(dir.path().join("missing"));
        let error = of_files(paths).try_concat().await.unwrap_err();
        assert!(error.to_string().contains("missing: No such file"), "{error}");
    }
}
