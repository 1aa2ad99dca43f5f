//! Keeps the record of what a rollout held, who approved that, and what was lost.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use rehook_api::{Held, Hold, Trail};
use rehook_core::problem::truncate;

use super::{AtRisk, inputs::EXAMPLES, machine::Machine};

const MOST_HOLDS: usize = 5;
const LINE_BYTES: usize = 300;

impl Machine<'_> {
    /// Losses that show after a rollout has ended go on its entry in the history too.
    pub fn edit_trail(&mut self, edit: impl FnOnce(&mut Trail)) {
        let status = &mut self.state.status;
        let Some(rollout) = &mut status.rollout else { return };
        edit(&mut rollout.trail);
        if let Some(past) = status.history.first_mut().filter(|past| past.number == rollout.number) {
            past.trail = rollout.trail.clone();
        }
    }

    /// The list that waits may grow or shrink, and is still one hold.
    pub fn note_hold(&mut self, held: &Held, is_approved: bool) {
        let (now, approver) = (Time(self.now.time), self.request.approver.clone());
        self.edit_trail(|Trail { holds, .. }| {
            let waiting = holds.pop_if(|last| last.approved_at.is_none());
            holds.push(Hold {
                token: held.token.clone(),
                count: held.count,
                examples: held.examples.iter().map(|line| truncate(line, LINE_BYTES)).collect(),
                held_at: waiting.and_then(|it| it.held_at).or_else(|| (!is_approved).then(|| now.clone())),
                approved_at: is_approved.then_some(now),
                approved_by: approver.filter(|_| is_approved),
            });
            holds.drain(..holds.len().saturating_sub(MOST_HOLDS));
        });
    }

    pub fn note_lost(&mut self, AtRisk(losses): AtRisk) {
        let news: Vec<String> =
            losses.into_iter().filter(|(id, _)| self.state.lost.insert(id.clone())).map(|(_, line)| line).collect();
        if !news.is_empty() {
            self.edit_trail(|trail| {
                let lost = trail.lost.get_or_insert_default();
                lost.count += news.len() as u32;
                lost.examples.extend(news.iter().map(|line| truncate(line, LINE_BYTES)));
                lost.examples.truncate(EXAMPLES);
            });
        }
    }
}
