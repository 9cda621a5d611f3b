# The context is bin/image, which deploy/packaging/image fills.
FROM scratch
COPY roost /usr/bin/roost
COPY LICENSE THIRD-PARTY-NOTICES /usr/share/doc/roost/
# A new volume takes its owner from this empty directory.
COPY --chown=65532:65532 data /var/lib/roost
USER 65532:65532
ENV PATH=/usr/bin \
    ROOST_DATA_DIR=/var/lib/roost \
    ROOST_AMQP_ADDR=:5672 \
    ROOST_HTTP_ADDR=:15672 \
    ROOST_CLUSTER_ADDR=:25672
VOLUME /var/lib/roost
EXPOSE 5672 15672 25672 25672/udp 25673
HEALTHCHECK --interval=3s --timeout=5s --start-period=2m --retries=3 CMD ["roost", "health"]
ENTRYPOINT ["roost"]
CMD ["serve"]
