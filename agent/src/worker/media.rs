//! Gets an image ready for a BMC's virtual drive.

use rackwright_protocol::{ServerId, image::Image, task::Task};

use super::{Worker, fault::Fault, task};
use crate::{
    boot::{self, Served},
    cache::Fetch,
};

impl Worker {
    /// The URL at which the image is served from now on. Without one, the task waits or has failed.
    pub(super) async fn serve_media(
        &mut self,
        task: &Task,
        id: ServerId,
        image: &Image,
    ) -> Result<Option<String>, Fault> {
        let record = self.entry.record();
        let earlier = record.server(id.slot).and_then(|server| server.media.clone());
        let media = (earlier.filter(|media| media.order == task.id))
            .unwrap_or_else(|| Served::new(task.id, image.checksum.clone(), &image.url));
        let url = match self.agent.cache.fetch(image, task.id) {
            Fetch::Ready => boot::url(&self.agent, record.endpoint.address, &media).await,
            Fetch::Failed(problem) => Err(problem),
            Fetch::Pending(trouble) => {
                self.agent.fleet.note_server(id, |server| server.task_trouble = trouble).await?;
                return Ok(None);
            }
        };
        let stored = self.agent.fleet.update_server(id, |server| match &url {
            Ok(_) => (server.media, server.task_trouble) = (Some(media), None),
            Err(problem) => task::finish(server, task.id, Some(problem.clone())),
        });
        stored.await?;
        Ok(url.ok())
    }
}
